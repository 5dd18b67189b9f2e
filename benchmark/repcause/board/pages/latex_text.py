"""Any text as ASCII that pdflatex sets as that text, with no package."""

import re
import unicodedata


def _table(pairs: str, form: str) -> dict[str, str]:
    """Each word of `pairs` is a sign, followed by what goes into `form` for it."""
    return {word[0]: form % word[1:] for word in pairs.split()}


GREEK = """αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa
    λlambda μmu νnu ξxi πpi ϖvarpi ρrho ϱvarrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi
    ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega"""
MATHS = """±pm ∓mp ×times ÷div ·cdot ⋅cdot ∗ast ∘circ ≤leq ≥geq ⩽leq ⩾geq ≠neq ≈approx ∼sim ≃simeq
    ≅cong ≡equiv ∝propto ≪ll ≫gg ≺prec ≻succ →to ←leftarrow ↔leftrightarrow ↑uparrow ↓downarrow
    ↗nearrow ↘searrow ⇒Rightarrow ⇐Leftarrow ⇔Leftrightarrow ↦mapsto ⊥perp ⟂perp ∥parallel ∣mid
    ∞infty ∂partial ∇nabla ∆Delta ∑sum ∏prod ∫int √surd ∈in ∉notin ∋ni ⊂subset ⊃supset ⊆subseteq
    ⊇supseteq ∪cup ∩cap ∖setminus ∅emptyset ∀forall ∃exists ¬neg ∧wedge ∨vee ⊕oplus ⊗otimes ⊙odot
    ⊤top ∠angle ⟨langle ⟩rangle ℓell ℏhbar ℵaleph •bullet ★star △triangle ♯sharp ♭flat"""
TEXT = r"""\textbackslash ^textasciicircum ~textasciitilde <textless >textgreater |textbar ßss æae
    ÆAE œoe ŒOE øo ØO łl ŁL ıi ȷj §S ¶P £pounds …dots ‡ddag ¡textexclamdown ¿textquestiondown
    ©copyright ®textregistered ™texttrademark €texteuro ¥textyen ¢textcent ‰textperthousand"""
# The usual font encoding lacks these.
CORK = """ðdh ÐDH þth ÞTH đdj ĐDJ ŋng ŊNG «guillemotleft »guillemotright ‹guilsinglleft
    ›guilsinglright „quotedblbase ‚quotesinglbase"""
IN_CORK = r"{\fontencoding{T1}\selectfont%s}"
SIGNS = (
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | _table(f"{GREEK} {MATHS}", r"$\%s$")
    | _table("ΑA ΒB ΕE ΖZ ΗH ΙI ΚK ΜM ΝN ΟO ΡP ΤT ΧX", r"$\mathrm{%s}$")
    | _table(r"οo −- ′' †^\dagger °^\circ", "$%s$")
    | _table(TEXT, r"\%s{}")
    | _table(CORK, IN_CORK % r"\%s")
    | _table(r"""–-- —--- ‐- ⁄/ ‘` ’' “`` ”'' "\texttt{\char34}""", "%s")
    | _table("[[ ** ``", "{%s}")  # or they would be a row's options, or half of a ligature
)
ACCENTS = _table(
    "\u0300` \u0301' \u0302^ \u0303~ \u0304= \u0306u \u0307. \u0308\" \u030ar \u030bH \u030cv "
    "\u0323d \u0326textcommabelow \u0327c \u0331b",
    r"\%s{%%s}",
) | {"\u0328": IN_CORK % r"\k{%s}"}
MATH_ACCENTS = _table(
    "\u0300grave \u0301acute \u0302hat \u0303tilde \u0304bar \u0307dot \u0308ddot", r"$\%s{%%s}$"
)
SCRIPTS = {"<super>": r"\textsuperscript{%s}", "<sub>": r"\textsubscript{%s}"}


def as_latex(text: str) -> str:
    """A sign that LaTeX cannot set, such as a Chinese one, is shown as its code point."""
    composed = unicodedata.normalize("NFC", re.sub(r"\s+", " ", text))
    return "".join(map(_sign, re.findall(".[\u0300-\u036f]*", composed)))


def _sign(sign: str) -> str:
    """With its accents."""
    if sign in SIGNS or (sign.isascii() and sign.isprintable()):
        return SIGNS.get(sign, sign)
    parts = unicodedata.normalize("NFD", sign)
    if len(parts) > 1:
        return _accented(_sign(parts[:-1]), parts[-1]) or _code_points(sign)
    if (plain := unicodedata.normalize("NFKC", sign)) != sign:  # such as ², ﬁ or the micro sign
        return SCRIPTS.get(unicodedata.decomposition(sign).split()[0], "%s") % as_latex(plain)
    return _code_points(sign)


def _accented(letter: str, accent: str) -> str:
    if maths := re.fullmatch(r"\$(\\[\w{}\\]+)\$", letter):
        return MATH_ACCENTS[accent] % maths[1] if accent in MATH_ACCENTS else ""
    # A letter, also with one accent already, or one such as \ae{}.
    is_letter = re.fullmatch(r"[a-zA-Z]|\\.{[a-zA-Z]}|\\[aeoilAEOL]{1,2}{}", letter)
    return ACCENTS[accent] % letter if is_letter and accent in ACCENTS else ""


def _code_points(sign: str) -> str:
    return "".join(f"{{[}}U+{ord(part):04X}]" for part in sign)
