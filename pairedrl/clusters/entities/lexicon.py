"""Lists the English words by which names are told from descriptions, and one name from another."""

from pairedrl.text.english.pronouns import HE, POSSESSIVES, SHE
from pairedrl.text.english.titles import RANKS, STYLES, TITLES
from pairedrl.text.words import word_set

_COUNTRIES = """Afghanistan/Afghan, Albania/Albanian, Algeria/Algerian, Andorra/Andorran, Angola/Angolan,
Argentina/Argentine Argentinian, Armenia/Armenian, Australia/Australian, Austria/Austrian, Azerbaijan/Azerbaijani,
Bahamas/Bahamian, Bahrain/Bahraini, Bangladesh/Bangladeshi, Barbados/Barbadian, Belarus/Belarusian, Belgium/Belgian,
Belize/Belizean, Benin/Beninese, Bhutan/Bhutanese, Bolivia/Bolivian, Bosnia=Bosnia and Herzegovina/Bosnian, Botswana/,
Brazil/Brazilian, Brunei/, Bulgaria/Bulgarian, Burkina Faso/, Burundi/Burundian, Cambodia/Cambodian,
Cameroon/Cameroonian, Canada/Canadian, Chile/Chilean, China=People's Republic of China/Chinese, Colombia/Colombian,
Costa Rica/Rican, Croatia/Croatian, Cuba/Cuban, Cyprus/Cypriot, Czech Republic=Czechia/Czech,
Democratic Republic of the Congo=Democratic Republic of Congo=DR Congo=DRC/Congolese, Denmark/Danish Dane, Djibouti/,
Dominican Republic/Dominican, East Timor=Timor-Leste/Timorese, Ecuador/Ecuadorian, Egypt/Egyptian,
El Salvador/Salvadoran, Eritrea/Eritrean, Estonia/Estonian, Eswatini=Swaziland/, Ethiopia/Ethiopian, Fiji/Fijian,
Finland/Finnish, France/French Frenchman, Gabon/Gabonese, Gambia/Gambian, Germany/German, Ghana/Ghanaian, Greece/Greek,
Guatemala/Guatemalan, Guinea/Guinean, Guyana/Guyanese, Haiti/Haitian, Honduras/Honduran, Hungary/Hungarian,
Iceland/Icelandic, India/Indian, Indonesia/Indonesian, Iran=Islamic Republic of Iran/Iranian, Iraq/Iraqi,
Ireland=Republic of Ireland/Irish, Israel/Israeli, Italy/Italian, Ivory Coast=Cote d'Ivoire/Ivorian, Jamaica/Jamaican,
Japan/Japanese, Kazakhstan/Kazakh, Kenya/Kenyan, Kosovo/Kosovar, Kuwait/Kuwaiti, Kyrgyzstan/Kyrgyz, Laos/Laotian,
Latvia/Latvian, Lebanon/Lebanese, Lesotho/, Liberia/Liberian, Libya/Libyan, Lithuania/Lithuanian, Luxembourg/,
Madagascar/Malagasy, Malawi/Malawian, Malaysia/Malaysian, Maldives/Maldivian, Mali/Malian, Malta/Maltese,
Mauritania/Mauritanian, Mauritius/Mauritian, Mexico/Mexican, Moldova/Moldovan, Monaco/, Mongolia/Mongolian,
Montenegro/Montenegrin, Morocco/Moroccan, Mozambique/Mozambican, Myanmar=Burma/Burmese, Namibia/Namibian,
Nepal/Nepalese, Netherlands=Holland/Dutch Dutchman, New Zealand/Zealander, Nicaragua/Nicaraguan, Niger/,
Nigeria/Nigerian, North Korea=N. Korea=DPRK=Democratic People's Republic of Korea/Korean,
North Macedonia/Macedonian, Norway/Norwegian, Oman/Omani, Pakistan/Pakistani, Palestine/Palestinian,
Panama/Panamanian, Papua New Guinea/, Paraguay/Paraguayan, Peru/Peruvian, Philippines/Filipino Philippine,
Poland/Polish, Portugal/Portuguese, Qatar/Qatari, Romania/Romanian, Russia=Russian Federation/Russian, Rwanda/Rwandan,
Samoa/Samoan, Saudi Arabia/Saudi, Senegal/Senegalese, Serbia/Serbian Serb, Sierra Leone/, Singapore/Singaporean,
Slovakia/Slovak, Slovenia/Slovenian, Somalia/Somali, South Africa/African, South Korea=S. Korea=Republic of Korea/,
South Sudan/, Spain/Spanish Spaniard, Sri Lanka/Lankan, Sudan/Sudanese, Sweden/Swedish Swede, Switzerland/Swiss,
Syria/Syrian, Taiwan/Taiwanese, Tajikistan/Tajik, Tanzania/Tanzanian, Thailand/Thai, Togo/Togolese, Tonga/Tongan,
Tunisia/Tunisian, Turkey=Turkiye/Turkish, Turkmenistan/Turkmen, Uganda/Ugandan, Ukraine/Ukrainian,
United Arab Emirates=UAE/Emirati, United Kingdom=UK=Britain=Great Britain/British Briton English Scottish Scot Welsh,
United States=US=USA=America=United States of America/American, Uruguay/Uruguayan, Uzbekistan/Uzbek,
Venezuela/Venezuelan, Vietnam/Vietnamese, Yemen/Yemeni, Zambia/Zambian, Zimbabwe/Zimbabwean"""
"""A row has a country's names and the words for its people. Chad, Georgia and Jordan name others too, so have none."""
_ROWS = [" ".join(row.split()).split("/") for row in _COUNTRIES.split(",")]
COUNTRIES = [names.split("=") for names, _ in _ROWS]
ALLIANCES = [["United Nations", "UN"], ["European Union", "EU"], ["NATO", "North Atlantic Treaty Organization"]]
_CREEDS = """arab asian baptist buddhist catholic communist congressman congresswoman conservative democrat democratic
european hindu islamist jew jewish kurdish labor labour liberal muslim protestant republican shiite socialist
sunni texan tory"""
PEOPLES = frozenset(" ".join([*(words for _, words in _ROWS), _CREEDS]).lower().split())

BEFORE_A_NAME = TITLES | STYLES | RANKS
REIGNING = frozenset({"emperor", "empress", "king", "pope", "prince", "princess", "queen"})
"""Such a title and a first name are a whole name."""
GENERATIONS = frozenset({"jr", "sr", "ii", "iii", "iv", "vi", "xvi"})
PARTICLES = frozenset({"al", "bin", "da", "de", "del", "den", "der", "di", "dos", "du", "el", "la", "le", "van", "von"})
WORD_NAMES = word_set("""art ban buddy chase chuck cliff dawn dick drew earl faith gene grace grant guy herb holly hope
hunter ivy jay joy kit lance marine miles mitt newt norm pat penny randy ray rich rob roger rose sandy tiger wade warren
wen will""")
"""The dictionary knows these first names only as common words."""
_NICKNAMES = """alexander:alex andrew:andy anthony:tony benjamin:ben bernard:bernie charles:charlie,chuck
christopher:chris daniel:dan,danny david:dave donald:don douglas:doug edward:ed,eddie,ted elizabeth:beth,betty,liz
frederick:fred gregory:greg james:jim,jimmy jeffrey:jeff joseph:joe katherine:kate,kathy kenneth:ken lawrence:larry
margaret:maggie,peggy matthew:matt michael:mike,mick nicholas:nick peter:pete philip:phil richard:dick,rick
robert:bob,bobby,rob ronald:ron samuel:sam steven:steve susan:sue thomas:tom,tommy timothy:tim william:bill,billy,will
muhammad:mohamed,mohammad,mohammed"""
LONG_FORMS = {short: row.split(":")[0] for row in _NICKNAMES.split() for short in row.split(":")[1].split(",")}
MALE, FEMALE = HE | {"himself", "mr"}, SHE | {"herself", "mrs", "ms", "miss"}

INSTITUTIONS = word_set("""academy administration affairs agency air appeal appeals armed army assembly association
authority bank board branch bureau cabinet capitol central centre center chamber church city civil coalition coast
college commerce commission committee commons company congress conservative constitution constitutional council county
court crown defence defense democratic department district east eastern economic education election electoral emergency
energy environment federal finance fire force forces foreign general government green guard hall health high home
hospital house independent intelligence interior internet justice labor labour league legislature liberal main
military ministry museum national navy north northern office opposition palace park parliament party people people's
police presidential progressive public representatives republic republican revolutionary royal school security senate
service services social socialist south southern special state street supreme trade transport treasury union university
west western workers""")
"""Every country has a "Supreme Court" and a "Labour Party". A name of these words alone tells no one apart."""
LINKING = frozenset({"&", "and", "de", "for", "in", "of", "on", "the"})
DETERMINERS = POSSESSIVES | word_set("a an another any each every many no one other several some these those two")
"""This leaves out "the", which may stand before a name."""
