"""Gives the words that names are made of. Nicknames, countries, states and legal forms come from packages."""

from functools import cache, lru_cache

from pairedrl.text.english.pronouns import HE, POSSESSIVES, SHE
from pairedrl.text.english.titles import RANKS, STYLES, TITLES
from pairedrl.text.words import word_set

BEFORE_A_NAME = TITLES | STYLES | RANKS
REIGNING = word_set("emperor empress king pope prince princess queen")
"""Such a title and a first name are a whole name."""
GENERATIONS = word_set("jr sr ii iii iv vi xvi")
PARTICLES = word_set("al bin da de del den der di dos du el la le van von")
LINKING = word_set("& and at de for in of on the to")
MALE = HE | word_set("himself mr brother father husband king prince sir son")
FEMALE = SHE | word_set("herself miss mrs ms actress daughter lady mother princess queen sister wife")
DETERMINERS = POSSESSIVES | word_set("a an another any each every many no one other several some these those two")
"""This leaves out "the", which may stand before a name."""
PEOPLES = word_set("""afghan african albanian algerian american andorran angolan arab argentine argentinian armenian
asian australian austrian azerbaijani bahamian bahraini bangladeshi baptist barbadian belarusian belgian belizean
beninese bhutanese bolivian bosnian brazilian british briton buddhist bulgarian burmese burundian cambodian cameroonian
canadian catholic chilean chinese colombian communist congolese congressman congresswoman conservative croatian cuban
cypriot czech dane danish democrat democratic dominican dutch dutchman ecuadorian egyptian emirati english eritrean
estonian ethiopian european fijian filipino finnish french frenchman gabonese gambian german ghanaian greek guatemalan
guinean guyanese haitian hindu honduran hungarian icelandic indian indonesian iranian iraqi irish islamist israeli
italian ivorian jamaican japanese jew jewish kazakh kenyan korean kosovar kurdish kuwaiti kyrgyz labor labour lankan
laotian latvian lebanese liberal liberian libyan lithuanian macedonian malagasy malawian malaysian maldivian malian
maltese mauritanian mauritian mexican moldovan mongolian montenegrin moroccan mozambican muslim namibian nepalese
nicaraguan nigerian norwegian omani pakistani palestinian panamanian paraguayan peruvian philippine polish portuguese
protestant qatari republican rican romanian russian rwandan salvadoran samoan saudi scot scottish senegalese serb
serbian shiite singaporean slovak slovenian socialist somali spaniard spanish sudanese sunni swede swedish swiss syrian
taiwanese tajik tanzanian texan thai timorese togolese tongan tory tunisian turkish turkmen ugandan ukrainian uruguayan
uzbek venezuelan vietnamese welsh yemeni zambian zealander zimbabwean""")
"""Only the parser needs these, to tell "Republican Bob Corker" from a name of three words."""
_EVERYDAY = {
    "US": ["US", "USA", "America"],
    "GB": ["UK", "Britain", "Great Britain"],
    "RU": ["Russia"],
    "TR": ["Turkey"],
    "MM": ["Burma"],
    "CI": ["Ivory Coast"],
    "AE": ["UAE"],
}
"""The standard lacks these names of countries."""
_NO_NICKNAMES = [set(pair.split("-")) for pair in word_set("robert-bill robert-billy john-ian andrew-andrea")]
"""The package lists these, but in news they are two people."""
_TRADING = "United States of America", "United Kingdom", "Germany", "Netherlands", "Switzerland", "Sweden", "Spain"
"""English news writes out the legal forms of these countries. Those of others, such as "as", are words too."""


@lru_cache(1 << 16)
def is_common(word: str) -> bool:
    """Tells whether the dictionary knows a capitalised word only in small letters."""
    import simplemma

    return bool(simplemma.lemmatize(word, lang="en").islower())


@cache
def formal_names() -> dict[str, frozenset[str]]:
    """Returns for each first name in small letters the names that it may be short for."""
    from nicknames import NickNamer

    formal: dict[str, set[str]] = {}
    for name, nicknames in NickNamer().nickname_lookup.items():
        formal.setdefault(name, set())
        for each in nicknames:
            formal.setdefault(each, set()).update([] if {name, each} in _NO_NICKNAMES else [name])
    return {name: frozenset(each) for name, each in formal.items()}


@cache
def legal_forms() -> frozenset[str]:
    from cleanco.termdata import terms_by_country

    forms = (form.replace(".", "") for country in _TRADING for form in terms_by_country[country])
    return frozenset(form for form in forms if form.isalpha())


def country_names() -> list[list[str]]:
    """Returns each country's names, the usual one first."""
    import pycountry

    listed = []
    for each in pycountry.countries:
        usual = [getattr(each, "common_name", None), each.name, *_EVERYDAY.get(each.alpha_2, ())]
        listed.append([name for name in (*usual, getattr(each, "official_name", None)) if name and "," not in name])
    return [names for names in listed if names]


@cache
def states() -> dict[str, str]:
    """Returns the states of the US by their postal codes, since news names a town with its state."""
    import pycountry

    return {each.code[3:]: each.name for each in pycountry.subdivisions.get(country_code="US") if each.type == "State"}
