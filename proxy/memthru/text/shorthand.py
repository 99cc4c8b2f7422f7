"""Chat spelling made plain, so that "wat did i tell u abt it" reads as the question that it is."""

import re

_PLAIN = {
    short: plain.strip()
    for entry in """you=u ya|your=ur yer|about=abt bout|what=wat wut wht|what's=wats wuts|when's=whens
    |where's=wheres|who's=whos|how's=hows|what did=whatd|remember=rmb rmbr remeber rember remmember
    |give me=gimme|let me=lemme|going to=gonna|want to=wanna|trying to=tryna|please=pls plz|right now=rn
    |before=b4|because=cuz coz bc|something=smth sth|boyfriend=bf|girlfriend=gf|birthday=bday|favorite=fav fave
    |appointment=appt|recommendations=recs|week=wk|weekend=wknd|thanks=thx thnx thanx tysm|talked=talkd""".split(
        "|"
    )
    for plain, shorts in [entry.split("=")]
    for short in shorts.split()
}
# In lower case, or first in a sentence: "BC", "RN" and "U" are names.
_SHORT = re.compile(
    rf"(?<![\w./'’-])(?:{'|'.join(_PLAIN)})(?![\w/'’-]|\.\w)|^(?i:{'|'.join(_PLAIN)})(?= [a-z])"
)
_DRAWN_OUT = re.compile(r"([a-z])\1{2,}")


def spelled_out(text: str, words: list[str]) -> str:
    """`words` are the text's own, which spare most texts the search."""
    if _PLAIN.keys().isdisjoint(words):
        return text
    return _SHORT.sub(lambda short: _PLAIN.get(short[0].lower(), short[0]), text)


def forms(word: str) -> set[str]:
    """What a word may be that is drawn out: "heyyy" is "hey", and "coool" is "cool"."""
    return {word, _DRAWN_OUT.sub(r"\1", word), _DRAWN_OUT.sub(r"\1\1", word)}
