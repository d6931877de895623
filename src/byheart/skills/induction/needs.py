"""What a call needs to raise a fact: what it uses up, and what its failures speak for."""

from math import log

from byheart.skills.code import words
from byheart.skills.induction.evidence import Evidence, Tries, kind
from byheart.skills.induction.names import names, subject

SUPPORT = 3.0
"""The gain in log-likelihood, with the prior, that makes a fact a need."""

Needs = tuple[dict[str, int], dict[str, str | None]]
"""The needs; and for each that is in doubt, a rival that would explain as much, if any."""


def needs_of(evidence: Evidence, tries: Tries, fact: str, able: int, walks: bool) -> Needs:
    """`able` are the tries in which the fact had room to rise."""
    worked = tries.rose[fact][0]
    if walks:
        # A walk or a search that has not got there yet has not failed: only a refusal has.
        refused = worked | able & tries.stuck
        return _needs(evidence, tries, fact, refused, 1.0, _given(evidence, tries, fact))
    # Failures in a row have one cause, and count once.
    able &= worked | ~(tries.repeats & ~worked << 1)
    used = used_up(evidence, tries, worked)
    strict = _needs(evidence, tries, fact, able, 1.0, used)
    if (old := chance(tries, worked, able, strict[0])) >= 0.9:
        return strict
    # A few successes may have come another way.
    loose = _needs(evidence, tries, fact, able, 0.85, used)
    new = chance(tries, worked, able, loose[0])
    return loose if new > 2 * old or 1 - new < (1 - old) / 4 else strict


def _given(evidence: Evidence, tries: Tries, fact: str) -> dict[str, int]:
    """The steadiest fact about the call's subject that held whenever it was not refused."""
    acted = tries.all & ~tries.stuck
    about = (other for other in tries.before if other != fact and names(tries.call, other))
    held = [other for other in about if not acted & ~tries.before.at_least(other)]
    held = [other for other in held if evidence.sight(other)]
    return {min(held, key=evidence.lowerers): 1} if held else {}


def chance(tries: Tries, worked: int, able: int, needs: dict[str, int]) -> float:
    tried = able & tries.meeting(needs)
    return (tried & worked).bit_count() / (tried.bit_count() or 1)


def _needs(
    evidence: Evidence, tries: Tries, fact: str, able: int, share: float, used: dict[str, int]
) -> Needs:
    """Greedily, the facts that held in `share` of the successes and best explain the failures."""
    worked = tries.rose[fact][0]
    walks = evidence.sight(fact) and all(map(evidence.sight, used))
    priors: dict[tuple[str, int], float] = {}
    for other in tries.before:
        if other != fact and (level := tries.before.usual(other, worked, share)):
            priors[other, 1] = _prior(evidence, tries, fact, other, walks)
            priors[other, level] = priors[other, 1] - 5 * (level > 1)
    needs = {other: amount for other, amount in used.items() if (other, 1) in priors}

    def support(need: tuple[str, int], given: dict[str, int]) -> float:
        gain = _gain(able & tries.meeting(given), worked, tries.stuck, tries.before.at_least(*need))
        # Among many successes, one odd failure proves nothing.
        return gain + priors[need] - log(worked.bit_count()) / 1.5 if gain else 0

    while priors:
        best = max(priors, key=lambda need: support(need, needs))
        if support(best, needs) < SUPPORT:
            break
        needs[best[0]] = best[1]
    # A need that was chosen early may tell nothing that later ones, or a milder one, do not.
    for other in sorted(needs.keys() - used.keys(), key=lambda other: (priors[other, 1], other)):
        del needs[other]
        best = max(priors, key=lambda need: support(need, needs))
        if support(best, needs) >= SUPPORT:
            needs[best[0]] = best[1]
    doubtful: dict[str, str | None] = {}
    for other in sorted(needs.keys() - used.keys()):
        rest = {fact: least for fact, least in needs.items() if fact != other}
        left = support((other, needs[other]), rest)
        rivals = {f: support((f, n), rest) for f, n in priors if n == 1 and f not in needs}
        rival = max(rivals, key=lambda fact: rivals[fact], default=None)
        if rival and rivals[rival] > max(left - SUPPORT, 0):
            doubtful[other] = rival
        elif left < 5 * SUPPORT:
            doubtful[other] = None
    return needs, doubtful


def _prior(evidence: Evidence, tries: Tries, fact: str, need: str, walks: bool) -> float:
    """How likely one fact is to be needed for another, before the failures are counted."""
    worked, thing = tries.rose[fact][0], words(need) - words(kind(need))
    # Of two facts that explain as much, the commoner asks for less.
    prior = tries.before.at_least(need).bit_count() / tries.count / 2
    if not evidence.sight(need):
        # What other calls use up, and this one does not, is likelier to be there by chance.
        prior += -4 if evidence.drifts(need) else 1.5 if evidence.permanent(need) else -2.5
        prior -= 3.5 * evidence.tally(need)
    elif _built(evidence, need) or tries.fell.usual(need, worked, 0.9):
        prior += 1
    else:
        prior -= 1.5
    if thing and thing <= subject(tries.call) | words(fact):
        return prior + 1.5 + evidence.sight(need)
    return prior - 9 * walks


def _built(evidence: Evidence, sight: str) -> bool:
    """Whether it is often the agent's own work: made, at a cost, by a call that names it."""
    made = rises = 0
    for tries in evidence.tries.values():
        rose = tries.rose.at_least(sight)
        rises += rose.bit_count()
        if rose and names(tries.call, sight) and used_up(evidence, tries, rose):
            made += rose.bit_count()
    return made > rises / 3


def used_up(evidence: Evidence, tries: Tries, worked: int) -> dict[str, int]:
    """What fell in the successes, and would not have fallen anyway."""
    lasting = (fact for fact in tries.fell if not (evidence.sight(fact) or evidence.drifts(fact)))
    return {fact: amount for fact in lasting if (amount := tries.fell.usual(fact, worked, 0.9))}


def _gain(tried: int, worked: int, stuck: int, holding: int) -> float:
    """How much likelier the tries are if those outside `holding` could hardly have worked."""
    inside, outside = tried & holding, tried & ~holding
    wins, strays = (inside & worked).bit_count(), (outside & worked).bit_count()
    size, rest = inside.bit_count(), outside.bit_count()
    if not rest or not wins or strays * size > 0.03 * wins * rest:
        return 0.0
    gain = _likelihood(wins, size) + _likelihood(strays, rest)
    gain -= _likelihood(wins + strays, size + rest)
    # A call that was refused outright says more than one that may have been unlucky.
    refused = (outside & stuck).bit_count() / ((tried & stuck).bit_count() or 1)
    return gain + 2 * refused * (not strays)


def _likelihood(wins: int, size: int) -> float:
    return sum(count * log(count / size) for count in (wins, size - wins) if count)
