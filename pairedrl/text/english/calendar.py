"""Lists the names of the months and the weekdays, in order and as alternatives for a regular expression."""

ANY_MONTH = "January|February|March|April|May|June|July|August|September|October|November|December"
ANY_WEEKDAY = "Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday"
MONTHS, WEEKDAYS = ANY_MONTH.split("|"), ANY_WEEKDAY.split("|")
SHORT_MONTHS = [name[:3] for name in MONTHS]
ANY_SHORT_MONTH = "|".join(SHORT_MONTHS)
