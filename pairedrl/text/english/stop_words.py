"""Lists the function words, and the stop words that are ignored when names, mentions or longer texts are compared."""

from pairedrl.text.words import word_set

ARTICLES = word_set("a an the")
PREPOSITIONS = word_set("""about across after against along around as at before behind between by during for from in
into of off on onto over than through to under upon with without""")
_JOINING = word_set("and at by for from in of on that to with")
FUNCTION_WORDS = ARTICLES | _JOINING | {"as", "or"}
"""These are the commonest. No text ends with one."""

NAME_STOP_WORDS = ARTICLES | {"of", "s"}
MENTION_STOP_WORDS = NAME_STOP_WORDS | _JOINING | word_set("her his its their this mr mrs ms")
SENTENCE_STOP_WORDS = _JOINING | word_set("""after also an are as be been but had has have he her his into is it its new
not or over said says she than the their they this was were which who will would""")
DOCUMENT_STOP_WORDS = SENTENCE_STOP_WORDS | word_set("""about again against all any because before being between both
can could did do does during each here him how if just last like made make many may me more most mr much my no now off
one only other our out should since so some such them then there these those through time told two under up us very we
what when where while year years you your""")
