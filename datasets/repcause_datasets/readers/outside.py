"""Other people's datasets: how each is downloaded, and how it is read from a clone."""

from repcause_datasets.readers import casia, light_tunnel, paper, tuebingen

DOWNLOADS = {
    "paper": paper.download,
    "casia-attributes": casia.download,
    "tuebingen": tuebingen.download,
    "light-tunnel": light_tunnel.download,
}
CHECKOUTS = {
    "paper": paper.read_checkout,
    "tuebingen": tuebingen.read_checkout,
    "light-tunnel": light_tunnel.read_checkout,
}
