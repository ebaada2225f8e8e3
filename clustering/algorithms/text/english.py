"""English word lists for text analysis and labeling."""

import re

# The stopwords-iso list for English includes content words such as "computer", "web", "test" and
# "research", so this list is limited to words that cannot be a subject.
_STOP_WORDS = """
a about above according across actually after afterwards again against ago all allow allowed allows almost
alone along already also although always am among amongst an and another any anybody anyhow anymore anyone
anything anyway anywhere are aren't around as ask asked at away back be became because become becomes
becoming been before behind being below beside besides best better between beyond both but by came can can't
cannot certain certainly come comes coming could couldn't currently despite did didn't do does doesn't doing
don't done down due during each eg eight either else elsewhere enough especially etc even ever every
everybody everyone everything everywhere except far few five followed following for four from further gave
get gets getting give given gives go goes going gone good got had hadn't has hasn't have haven't having he
he'd he'll hello hence her here hers herself hi him himself his how however i i'd i'll i'm i've ie if in
including indeed instead into is isn't it it'll its itself just keep kept knew know known knows last later
least less let lets like likely little look looked looking looks lot lots made make makes making many may
maybe me meanwhile might more moreover most mostly mr mrs much must my myself namely nearly need needed
needs neither never nevertheless next nine no nobody none nor not nothing now nowhere of off often oh ok on
once one ones only onto or other others otherwise ought our ours ourselves out over own per perhaps please
probably put quite rather re really said same saw say saying says see seem seemed seems seen seven several
shall she she'd she'll should shouldn't simply since six so some somebody somehow someone something
sometimes somewhat somewhere soon still such sure take taken takes taking tell ten than thank thanks that the
their theirs them themselves then there thereafter thereby therefore these they they'd they'll they're
they've thing things think this those though thought three through throughout thus to together told too took
toward towards tried try trying two under unless unlike until up upon us use used uses using usually various
very via vs want wanted wants was wasn't way we we'd we'll we're we've well went were weren't what whatever
when whenever where whereas whereby wherever whether which whichever while whilst who whoever whom whose why
will with within without won't would wouldn't yes yet you you'd you'll you're you've your yours yourself
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# Words that usually precede a noun, and a verb.
_NOUN_MARKERS = "a about an at by for from her his in its my of on our the their these with your"
NOUN_MARKERS = frozenset(_NOUN_MARKERS.split())
VERB_MARKERS = frozenset({"can", "could", "must", "should", "to", "will", "would"})

# Nouns that are uninformative as a topic label.
_GENERIC_NOUNS = """
amount article case com day days detail details end example examples fact help info information kind list
month months new number org overview page pages part people period point problem problems question questions
reason result results thanks time times today value values version week weeks www year years
"""
GENERIC_NOUNS = frozenset(_GENERIC_NOUNS.split())

# Keywords common to all source code, and equally uninformative.
_CODE_KEYWORDS = "class const def false import int none null return returns self true var void"
CODE_KEYWORDS = frozenset(_CODE_KEYWORDS.split())

# A title that contains one of these describes a navigation page, not a subject.
NAVIGATION_WORDS = frozenset({"contents", "index", "sitemap"})
# The same for a whole title, folder name or directory name.
_NAVIGATION_TITLES = """
appendix|articles|bookmarks|bookmarks bar|bookmarks menu|bookmarks toolbar|category|conclusion|content
favorites|favorites bar|files|foreword|home|home page|homepage|html|imported|introduction|main|main page|menu
misc|mobile bookmarks|other bookmarks|overview|page|pages|post|posts|preface|start|tag|tags
unsorted bookmarks|up|welcome|wiki
"""
NAVIGATION_TITLES = frozenset(re.split(r"[|\n]", _NAVIGATION_TITLES.strip()))

# A line that contains one of these is a clause or a notice, not a noun phrase.
_CLAUSE_WORDS = (
    "are available can containing contains defines has implements is provides see that this was which will"
)
CLAUSE_WORDS = frozenset(_CLAUSE_WORDS.split())
_IRREGULAR_PLURALS = {"child": "children", "man": "men", "person": "people", "woman": "women"}
# The suffixes of abstract nouns: "employment" is a better subject than "employer".
ABSTRACT_SUFFIXES = ("ment", "tion", "sion", "ance", "ence", "ship", "ity", "ncy")

# Matches participles, adverbs, adjectives, and two lowercase letters (usually an identifier).
NON_NOUN = re.compile(r"^[a-z]{2}$|\w\w[^e]ed$|(?:al|ate|ent|ful|ive|ous|ct)ly$|\w{3}(?:ous|ful|less)$")


def pluralize_noun(noun: str) -> str:
    """Return the plural of `noun`, by the commonest rules only."""
    if noun.endswith("ware"):
        return noun
    return _IRREGULAR_PLURALS.get(noun) or re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"
