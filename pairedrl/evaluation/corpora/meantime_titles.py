"""Knows the 60 articles of MEANTIME's Airbus and Apple topics, so that another Wikinews corpus can leave them out."""

import hashlib
import re

_DIGESTS = """
05b817cb4d 19946a2824 1d3123f68f 1fd5d159b8 20d9b96de2 25c88d347f 280ffadb51 2ab7c1e74f 2adaac9665 2cbc7a6c9c
33c4e7b794 39cc0d0443 3f20655b17 45619e4854 4b8f13ebea 4edfb740d2 50df02833a 56b1e7aa77 5873c61553 5d040aacf5
63093f1bad 65e769916f 698bd31f96 6d51c1c80c 6d7b490e65 70b64a08bd 79a0abef86 7db2fed810 7e507e2bf6 7e86f8e2df
821c05ea1f 90359a14a7 90fde95e82 940e6ba156 963fb05986 9e3faf840d a2a7708561 a461427abd ae5d3d7143 aed8475f65
b06aaa0c94 b0e103b3f7 b2fea722a3 b8d76572a6 c276c57645 c28534db4c c55d26ba2a c59767b053 ce7f8785c9 d13af1e623
d1e8047148 d35a441200 d642047c85 e137fe2114 ed7fd61d16 f1360b2e58 f13723aa47 f1406b4698 f78965c2ca fa5b7d1109
"""
"""Each begins the SHA-256 of a title's letters and digits, in which its tokenised and its running form agree."""


def is_meantime_title(title: str) -> bool:
    return hashlib.sha256(re.sub(r"[^a-z0-9]", "", title.lower()).encode()).hexdigest()[:10] in _DIGESTS.split()
