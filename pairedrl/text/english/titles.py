"""Lists the offices (`TITLES`) that stand before a name or instead of it, and the ranks and styles that go with one."""

from pairedrl.text.words import word_set

TITLES = word_set("""admiral adviser advisor ambassador archbishop attorney bishop candidate captain chairman chairwoman
chancellor chief coach commander commissioner coordinator director editor emperor executive general governor head
inspector judge justice king leader manager mayor member minister officer pope premier president prince princess
professor prosecutor queen representative secretary senator sergeant speaker spokesman spokesperson spokeswoman
treasurer""")
STYLES = word_set("mr mrs ms miss dr sir dame lord lady rev sen rep gov gen sgt lt col capt")
RANKS = word_set("""adm ayatollah brig cardinal colonel councillor cpl det father imam lieutenant maj major mullah pres
prof rabbi reverend sheikh sheriff""")
