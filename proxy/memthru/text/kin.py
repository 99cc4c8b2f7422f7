"""English words for the people and animals in a life, each with the word that stands for its synonyms."""

_PEOPLE = """
    mother=mom=mum=mama=mommy=mummy father=dad=papa=daddy parent brother=bro sister=sis sibling twin
    son daughter child=kid=children=baby wife husband=hubby partner=spouse girlfriend=gf boyfriend=bf
    fiance=fiancee=fiancé=fiancée ex grandmother=grandma=granny=nana=gran grandfather=grandpa=granddad
    grandparent grandson granddaughter grandchild=grandchildren aunt=auntie uncle cousin niece nephew
    stepmother=stepmom stepfather=stepdad stepson stepdaughter stepbrother stepsister
    friend=buddy=pal=mate=bestie neighbour=neighbor roommate=flatmate=housemate
    colleague=coworker=teammate boss=manager=supervisor landlord=landlady mentor
    teacher=tutor coach doctor=gp dentist therapist client
"""
_ANIMALS = """
    pet dog=puppy=pup cat=kitten=kitty rabbit=bunny horse=pony parrot bird hamster fish=goldfish
    tortoise turtle
"""


def _table(groups: str) -> dict[str, str]:
    return {word: group.partition("=")[0] for group in groups.split() for word in group.split("=")}


PEOPLE, ANIMALS = _table(_PEOPLE), _table(_ANIMALS)

# A question about a "partner" is also about a wife.
WIDER = {
    **dict.fromkeys(("mother", "father"), "parent"),
    **dict.fromkeys(("brother", "sister", "twin"), "sibling"),
    **dict.fromkeys(("son", "daughter"), "child"),
    **dict.fromkeys(("wife", "husband", "girlfriend", "boyfriend", "fiance"), "partner"),
    **dict.fromkeys(("grandmother", "grandfather"), "grandparent"),
    **dict.fromkeys(("grandson", "granddaughter"), "grandchild"),
    **dict.fromkeys(set(ANIMALS.values()) - {"pet"}, "pet"),
}


def relation(word: str) -> str | None:
    """The relation that a lower-case word names: "mum" and "mothers" are both "mother"."""
    for form in (word, word.removesuffix("s")):
        if found := PEOPLE.get(form) or ANIMALS.get(form):
            return found
    return None
