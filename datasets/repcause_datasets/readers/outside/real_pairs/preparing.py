"""What an entry of `sources.toml` cannot say. Each function makes one table of a source's files.

Take means with `arithmetic.means`, and round sines and logarithms with `arithmetic.rounded`.
"""

import math
from typing import Any

import numpy as np
import pandas as pd
from pandas import DataFrame

from repcause_datasets.readers.outside.real_pairs import arithmetic
from repcause_datasets.readers.outside.real_pairs.arithmetic import means
from repcause_datasets.tasks import Array

HOUR, DAY = 3600, 86400


def side_by_side(*tables: DataFrame) -> DataFrame:
    """Joins rows by their index. A name that is taken gets its file's number, as in "Q 2"."""
    joined = tables[0].rename(columns=str)
    for number, table in enumerate(tables[1:], start=2):
        names = [f"{name} {number}" if name in joined else name for name in map(str, table)]
        joined = joined.join(table.set_axis(names, axis=1))
    return joined


def seconds(times: pd.Series, time_format: str = "ISO8601") -> Array:
    """Since 1970, on the clock as it is written."""
    if pd.api.types.is_numeric_dtype(times):
        return times.to_numpy("int64")
    return pd.to_datetime(times, format=time_format).to_numpy("datetime64[s]").astype("int64")


def with_wind(table: DataFrame, speed: str, degrees: str) -> DataFrame:
    angle = np.radians(table[degrees].astype(float).to_numpy())
    east, north = arithmetic.rounded(np.array([np.sin(angle), np.cos(angle)]))
    speeds = table[speed].astype(float)
    return table.assign(east=speeds * east, north=speeds * north)


def _spread(table: DataFrame, row: Any, part: Any) -> DataFrame:
    """Means with a column for each part of a row, such as "temp 0" for a day's first quarter."""
    wide = means(table, [np.asarray(row), np.asarray(part)]).unstack()
    return wide.set_axis([f"{name} {each}" for name, each in wide.columns], axis=1)


def _by_quarter_of_day(table: DataFrame, time: Array) -> DataFrame:
    return _spread(table, time // DAY, time % DAY // (6 * HOUR))


def _bases(sequences: pd.Series) -> DataFrame:
    return DataFrame(map(list, sequences), index=sequences.index).add_prefix("base ")


def _sample(table: DataFrame) -> DataFrame:
    return table.iloc[np.random.RandomState(0).permutation(len(table))[:5000]]


def lac_promoter(table: DataFrame) -> DataFrame:
    table = _sample(table)
    counts = table.loc[:, "ct_0":"ct_9"].to_numpy("int64")
    return _bases(table["x"]).assign(mean_bin=counts @ np.arange(10) / counts.sum(axis=1))


def splice_sites(table: DataFrame, replicate: DataFrame) -> DataFrame:
    table = _sample(table[table["x"].isin(replicate["x"])])
    return _bases(table["x"]).assign(inclusion=table["y"])


def crispr_guides(table: DataFrame) -> DataFrame:
    table = table[(table.iloc[:, 1].str.len() == 34) & (table["Activity"] > 0)]
    activity = arithmetic.rounded(np.log(table["Activity"].to_numpy()))
    return _bases(table.iloc[:, 1]).assign(log_activity=activity)


def seoul_bikes(hours: DataFrame) -> DataFrame:
    day = hours.index // 24
    is_open = (hours["FunctioningDay"] == "Yes").groupby(day).all()
    weather = means(hours.loc[:, "Temperature":"Snowfall"], day)
    return weather.join(_spread(hours[["RentedBikeCount"]], day, hours["Hour"]))[is_open]


def school_load(load: DataFrame, weather: DataFrame) -> DataFrame:
    hours = load.merge(weather, on="time")
    hours = hours[pd.to_datetime(hours["time"], unit="s").dt.day_of_week < 5]
    return _by_quarter_of_day(hours[["temp", "eload"]], seconds(hours["time"]))


def neutrons_kansas(table: DataFrame) -> DataFrame:
    has_counts = (table[["counts_1_Tot", "counts_2_Tot"]] != 0).all(axis=1)
    # From that day on, the station logged every 15 minutes.
    return table[has_counts & (table["TIMESTAMP"] >= "2022-03-09")]


def french_rivers(*catchments: dict[str, Any]) -> DataFrame:
    series = [catchment["TS"].set_index("Date") for catchment in catchments]
    temperatures = pd.concat(series)[["Temp"]]
    rain_and_flow = side_by_side(*(each[["Ptot", "Qmmd"]] for each in series))
    return rain_and_flow.join(means(temperatures, "Date")).reset_index()


def swiss_river_temp(*periods: DataFrame) -> DataFrame:
    sites = [pd.concat(periods[first : first + 2]) for first in (0, 2, 4)]
    days = side_by_side(*(site.set_index(["year", "month", "day"]) for site in sites))
    return days.drop(columns=days.filter(like="flow").columns).dropna().sort_index()


def lake_ice(air: DataFrame, ice: DataFrame) -> DataFrame:
    date = pd.to_datetime(air["sampledate"], unit="D").dt
    winter = date.year - (date.month < 7)
    months = _spread(air[["ave_air_temp_adjusted"]].set_axis(["air"], axis=1), winter, date.month)
    lakes = _spread(ice[["ice_duration"]], ice["year"].astype(int), ice["lakeid"])
    return months.join(lakes)


def alloys(table: DataFrame) -> DataFrame:
    table = table.rename(columns=lambda name: name.removeprefix("PROPERTY: "))
    is_at_room_temperature = table[r"Test temperature ($^\circ$C)"].between(20, 27)
    tests = table[(table["Type of test"] == "T") & is_at_room_temperature]
    parts = tests["FORMULA"].str.findall(r"([A-Z][a-z]?)([\d.]+)")
    amounts = DataFrame([{name: float(n) for name, n in each} for each in parts], tests.index)
    amounts = amounts.fillna(0)
    return tests.join(amounts.div(amounts.apply(math.fsum, axis=1), axis=0))


def boxcrete(tests: DataFrame) -> DataFrame:
    strengths = _spread(tests[["Strength (Mean)"]], tests["Mix Name"], tests["Time"])
    return tests.groupby("Mix Name").first().join(strengths)


def steering_mirror(voltage: Array, position: Array) -> DataFrame:
    """The arrays' axes are sample, channel, realisation and period."""
    return DataFrame(
        [*voltage[t - 8 : t, :, run, 0][::-1].ravel(), *position[t, :, run, 0]]
        for run in range(voltage.shape[2])
        for t in range(16, len(voltage), 32)
    )


def buoy_waves(records: DataFrame) -> DataFrame:
    records = with_wind(records.sort_values(["#YY", "MM", "DD", "hh", "mm"]), "WSPD", "WDIR")
    block = [records["#YY"], records["MM"], records["DD"], records["hh"] // 6]
    latest_waves = records[["WVHT", "DPD", "MWD"]].groupby(block).last()
    return means(records[["WSPD", "east", "north"]], block).join(latest_waves)


def estuary(weather: DataFrame, water: DataFrame) -> DataFrame:
    table = weather.merge(water, on="datetimestamp")
    for name in ("atemp", "bp", "totpar", "wspd", "wdir", "temp", "sal", "depth", "turb"):
        has_passed_checks = table[f"f_{name}"].str.match("<[0-5]>", na=False)
        table[name] = table[name].astype(float).where(has_passed_checks)
    return table.assign(local_time=table["datetimestamp"] - 5 * HOUR)


def sap_flow(site: Any) -> DataFrame:
    trees = site.sapf_data.set_axis(range(1, site.sapf_data.shape[1] + 1), axis=1)
    return side_by_side(site.env_data, trees.add_prefix("tree ")).assign(time=site.timestamp)


def col_de_porte(hours: DataFrame, days: DataFrame) -> DataFrame:
    hours[[6, 7]] *= DAY  # snow and rain are given by the second
    weather = means(hours.loc[:, 4:], [hours[0], hours[1], hours[2]])
    return weather.add_prefix("met ").join(days.set_index([0, 1, 2]).add_prefix("obs "))


def rooftop_pv(table: DataFrame) -> DataFrame:
    return table[table["poa_irradiance__1055"] > 0]


def solar_wind(hours: dict[str, Array]) -> DataFrame:
    hour = seconds(pd.Series(hours["UTC"].astype(str))) // HOUR
    names = ("ByIMF", "BzIMF", "velo")
    # The quality 2 marks a value that was measured, and not filled in.
    wind = DataFrame({n: np.where(hours[f"Qbits/{n}"] == 2, hours[n], np.nan) for n in names})
    at_end = DataFrame({n: hours[n] for n in ("Kp", "Dst")}, index=hour // 6)[hour % 12 == 5]
    return at_end.join(means(wind, hour // 6, min_values=5))


def montreal_bikes(counts: DataFrame, hours: DataFrame) -> DataFrame:
    hours["wet"] = hours["Weather"].str.contains("Rain|Snow|Drizzle")
    weather = means(
        hours.drop(columns=["Date/Time", "Weather"]), seconds(hours["Date/Time"]) // DAY
    )
    counts.index = seconds(counts["Date"], "%d/%m/%Y") // DAY
    return counts.dropna(axis=1, how="all").join(weather)


def washington_bikes(hours: DataFrame) -> DataFrame:
    hours = hours[hours["workingday"] == 1]
    hours = hours.assign(hum=hours["hum"].where(hours["hum"] > 0), rain=hours["weather"] == "rain")
    time = seconds(hours["date_time"])
    weather = means(hours[["temp", "hum", "windspeed", "rain"]], time // DAY)
    return weather.join(_by_quarter_of_day(hours[["users"]], time))
