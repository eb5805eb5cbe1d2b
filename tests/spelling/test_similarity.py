import random
import string

from faker.providers.person.en_US import Provider

from leakbench.spelling.similarity import WordIndex, may_be_similar

ENDINGS = ("", "s", "a", "ova", "ovi", "em", "u", "ssa", "selle", "ze", "ci", "82")


def test_the_quick_test_misses_no_word_that_the_index_finds():
    chance, names, found = random.Random(1), [*Provider.first_names, *Provider.last_names], 0
    for name in chance.choices(names + ["Turku", "Praha", "Makinen", "Lika", "Ida"] * 100, k=8000):
        at, letter = chance.randrange(len(name)), chance.choice(string.ascii_lowercase)
        other = chance.choice(
            [
                name[: len(name) - chance.randrange(4)] + chance.choice(ENDINGS),
                name[:at] + letter + name[at + chance.randrange(2) :],
                letter * chance.randrange(4) + name.lower()[: chance.randrange(3, 12)],
                name[0] + name[1:].translate(str.maketrans("", "", "aeiou")),
            ]
        )
        if other and any(WordIndex([name]).sources(other)):
            found += 1
            assert may_be_similar([name.lower()], [other.lower()]), (name, other)
    assert found > 1000
