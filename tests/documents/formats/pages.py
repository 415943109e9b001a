"""Saved pages, built as publishers build them, each with what must and must not be read from it."""

import json
from typing import NamedTuple

HEADLINE = "Ferry runs aground off Skerry Point"
LEAD = "A ferry carrying 212 passengers ran aground off Skerry Point on Tuesday, the coastguard said."
STORY = [
    LEAD,
    "Captain Ilse Brandt told investigators that the steering had failed shortly after the ship left Dunmore harbour.",
    "Nobody was hurt.",
    "Two tugs pulled the vessel free at high tide, and it was towed to a yard in Kessock for inspection on Wednesday.",
    "The operator, Northline, apologised to its customers and promised to refund every ticket within a week.",
]
BODY = "".join(f"<p>{each}</p>" for each in STORY)
H1 = f"<h1>{HEADLINE}</h1>"
TITLE = f"<title>{HEADLINE} | Dunmore Courier</title>"
MENU = '<header class="site-header"><nav><ul><li><a href="/">Home</a><li><a href="/sport">Sport</a></ul></nav></header>'
FOOTER = "<footer><p>Copyright © 2021 Dunmore Courier. All rights reserved.</p></footer>"
TEASERS = "".join(
    f'<li><a href="/2017/05/0{day}/other">Council approves new bypass, part {day}</a></li>' for day in range(1, 5)
)
COOKIES = (
    '<div id="onetrust-consent-sdk" class="cookie-banner" role="dialog"><p>We use cookies and similar technologies to '
    "personalise content and to analyse our traffic. You can withdraw consent.</p><button>Accept</button></div>"
)
COMMENTS = (
    '<div id="comments" class="comments-area"><h2>2 thoughts</h2><ol class="comment-list"><li class="comment"><article '
    'class="comment-body"><time datetime="2022-01-09T10:00:00Z">January 9</time><p>What a disgrace, I have been saying '
    "for years that these boats are rusty and nobody ever listens to me.</p></article></li></ol></div>"
)
CLUTTER = ("Sport", "Copyright", "bypass", "cookies", "disgrace", "var ", "Advertisement")
DAY = "2023-06-13"


def linked_data(**more):
    article = {"@context": "https://schema.org", "@type": "NewsArticle", "headline": HEADLINE} | more
    return f'<script type="application/ld+json">{json.dumps(article)}</script>'


LINKED = linked_data(datePublished=f"{DAY}T23:30:00-05:00", dateModified="2023-07-01T08:00:00Z")
OPEN_GRAPH = f'<meta property="article:published_time" content="{DAY}T09:00:00+00:00">'


def page(body, head=""):
    return f'<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">{TITLE}{head}</head><body>{body}</body></html>'


class Case(NamedTuple):
    markup: str
    date: str | None = None
    wanted: tuple[str, ...] = (HEADLINE, *STORY)
    unwanted: tuple[str, ...] = ()


PAGES = {
    "streamed": Case(
        page(
            f'{MENU}<main>{H1}<!--$?--><template id="B:0"></template><p>Loading...</p><!--/$--></main>{FOOTER}'
            f'<div hidden id="S:0"><article>{BODY}</article></div><script>var a = $RC("B:0","S:0")</script>',
            LINKED,
        ),
        DAY,
        unwanted=("Loading",),
    ),
    "streamed and short": Case(
        page(f'<main>{H1}<p>Loading...</p></main><div hidden id="S:0"><article><p>{LEAD}</p></article></div>'),
        wanted=(HEADLINE, LEAD),
        unwanted=("Loading",),
    ),
    "streamed into divs": Case(
        page(f'{MENU}<main><p>Loading...</p></main>{FOOTER}<div hidden id="S:1"><div class="x1">{H1}{BODY}</div></div>')
    ),
    "wordpress": Case(
        page(
            f'<div id="page" class="site">{MENU}<div class="content-sidebar-wrap"><main><article class="post hentry">'
            f'<header class="entry-header"><h1 class="entry-title">{HEADLINE}</h1><time class="entry-date published" '
            f'datetime="{DAY}T09:00:00+00:00">June 13, 2023</time></header><div class="entry-content">{BODY}</div>'
            f'</article>{COMMENTS}</main><aside class="sidebar"><ul>{TEASERS}</ul></aside></div>{FOOTER}</div>'
        ),
        DAY,
    ),
    "under a sidebar class": Case(
        page(f'{MENU}{H1}<div class="layout sidebar"><article>{BODY}</article></div>{FOOTER}')
    ),
    "under a sidebar class, in divs": Case(page(f'{MENU}<div class="sidebar"><div>{H1}{BODY}</div></div>{FOOTER}')),
    "short, under a sidebar class": Case(
        page(f'{MENU}{H1}<div class="sidebar"><p>{LEAD}</p></div>{FOOTER}'), wanted=(HEADLINE, LEAD)
    ),
    "under a sidebar class, after a standfirst": Case(
        page(f'<main>{H1}<p>{"The crossing is closed until further notice. " * 7}</p><div class="sidebar">{BODY}</div>')
    ),
    "a newsflash among bare links": Case(
        page(f'{COOKIES}<div><a href="/s">Sport</a></div><article>{H1}<p>Nobody was hurt.</p></article><ul>{TEASERS}'),
        wanted=(HEADLINE, "Nobody was hurt."),
    ),
    "a newsflash that is shorter than the cookie banner": Case(
        page(f'{COOKIES}<div class="sidebar"><article>{H1}<p>Nobody was hurt.</p></article></div>'),
        wanted=(HEADLINE, "Nobody was hurt."),
    ),
    "amp": Case(
        page(
            f'<amp-sidebar><ul>{TEASERS}</ul></amp-sidebar>{MENU}<article>{H1}<amp-img src="a.jpg"></amp-img>{BODY}'
            f"<amp-ad><div placeholder></div></amp-ad></article>{FOOTER}",
            f"<style amp-boilerplate>body{{visibility:hidden}}</style>{LINKED}",
        ),
        DAY,
    ),
    "paywall": Case(
        page(
            f'{MENU}<article>{H1}<p>{LEAD}</p><div class="paywall">{BODY.partition("</p>")[2]}</div></article>{FOOTER}',
            OPEN_GRAPH,
        ),
        DAY,
    ),
    "cookie banner": Case(page(f'{COOKIES}{MENU}<div class="story-body">{H1}{BODY}</div>{FOOTER}', OPEN_GRAPH), DAY),
    "live blog": Case(
        page(
            f"{MENU}<main>{H1}"
            + "".join(
                f'<article class="block"><time datetime="{DAY}T1{hour}:00:00Z">1{hour}.00</time><p>{each}</p></article>'
                for hour, each in enumerate(STORY)
            )
            + f"</main>{FOOTER}"
        ),
        DAY,
    ),
    "very short": Case(
        page(f"{COOKIES}{MENU}<article>{H1}<p>{LEAD}</p></article><aside><ul>{TEASERS}</ul></aside>{FOOTER}"),
        wanted=(HEADLINE, LEAD),
    ),
    "bare": Case(f"{H1}<p>{LEAD}</p><p>Nobody was hurt.</p>", wanted=(HEADLINE, LEAD, "Nobody was hurt.")),
    "teasers": Case(
        page(
            f'{MENU}<main><article>{H1}{BODY}<div class="related-stories"><h3>Related</h3><ul>{TEASERS}</ul></div>'
            f'</article></main><aside><time datetime="2017-05-01">May 1</time><ul>{TEASERS}</ul></aside>{FOOTER}',
            LINKED,
        ),
        DAY,
    ),
    "comments and no date": Case(page(f"{MENU}<article>{H1}{BODY}</article>{COMMENTS}{FOOTER}")),
    "a date in the story alone": Case(
        page(f'{MENU}<article>{H1}{BODY}<p>It was built on 2004-05-04.</p><img src="/2016/02/03/a.jpg"></article>')
    ),
    "tables and breaks": Case(
        page(f"<table><tr><td><ul>{TEASERS}</ul></td><td><font>{H1}{'<br><br>'.join(STORY)}</font></td></tr></table>")
    ),
    "inside a form": Case(page(f'<form id="aspnetForm">{MENU}<div id="content">{H1}{BODY}</div>{FOOTER}</form>')),
    "names with a class": Case(
        page(f'<article>{H1}{BODY}<p>It carried <span class="author">Oona Tait</span> and her dog.</p></article>'),
        wanted=(*STORY, "It carried Oona Tait and her dog."),
    ),
    "a header that is never closed": Case(page(f'<header><a href="/">Courier</a><div class="post">{H1}{BODY}</div>')),
    "today's date in the masthead": Case(
        page(
            f'<span class="date">May 6, 2025</span><article>{H1}<time datetime="{DAY}">13 June</time>{BODY}</article>'
        ),
        DAY,
    ),
    "an ambiguous date": Case(page(f'<article>{H1}<p class="date">10/03/2019</p>{BODY}</article>{FOOTER}')),
    "a date in the footer": Case(page(f'<article>{H1}{BODY}</article><footer><b class="date">2024-01-05</b></footer>')),
    "inline parts": Case(
        page(
            f"{MENU}<article>{H1}{BODY}<p>Police questioned <button>Oona Tait</button> on <time>Friday</time>."
            "<sup>7</sup> She left.</p><details><summary>Who was asked</summary>Tait, the pilot, denied it.</details>"
            f"<button>Advertisement</button></article>{FOOTER}"
        ),
        wanted=(HEADLINE, *STORY, "Police questioned Oona Tait on Friday.", "Tait, the pilot, denied it."),
        unwanted=("Friday.7", "askedTait"),
    ),
}
