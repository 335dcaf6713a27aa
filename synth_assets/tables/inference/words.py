"""What column names hint at. A hint never settles a role alone: the values must bear it out."""

import re
from functools import cache


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


KEYS = vocabulary("id ids key uuid guid fid gid oid uid pid pk pin apn ssn bbl vin iban serial identifier rownames")
NUMBERINGS = vocabulary("no nr num number ref reference")  # keys when they come last: parcel_number, not number_sold
ENDS_LIKE_ID = vocabulary("""
    acid aid aphid arid avoid bid centroid covid fluid grid humid hybrid invalid kid lipid liquid mid paid prepaid
    rapid resid solid unpaid valid void
""")
PEOPLE = vocabulary("""
    account agent applicant author borrower buyer client company contact customer doctor donor driver employee
    employer firstname forename fullname guest holder host household landlord lastname manager member nickname owner
    passenger patient person realtor resident respondent rider seller student subject surname tenant user username
""")
SITES = vocabulary("buoy device gauge logger meter monitor probe sensor site station stn well")
POSTCODES = vocabulary("zip zipcode zcta postcode postal postalcode plz fips geoid naics sic")
CLASSES = vocabulary("""
    beat block borough brand breed category cd cell city class cluster code color colour common community continent
    country county crop department district flag gender genus grid group kind label landcover landuse language make
    market method mode model municipality neighborhood neighbourhood precinct product province race region route
    scientific sector segment sex soil species state status subclass suburb town tract type village ward zone zoning
""")
AMOUNTS = vocabulary("""
    age amount area average avg balance bytes cost count density depth dist distance duration elevation fare fee
    height income length max mean median min n pct per percent pop population pressure price quantity rank rate ratio
    rent revenue salary sales score share size speed sqft sum tax total value volume weight width
""")
TIMES = vocabulary("date datetime day dob dt epoch hour month mo period step t time timestamp ts week year ymd yr")
PHONES = vocabulary("phone telephone tel mobile cell fax msisdn")
STREETS = vocabulary("street road addr address strasse straße rue calle")
REMARKS = vocabulary("comment comments description memo message note notes remark remarks review summary text title")


@cache
def words(name: str) -> tuple[str, ...]:
    """PULocationID is pu, location, id; hostid is host, id. Digits are dropped."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    found: list[str] = []
    for word in re.findall(r"[^\W\d_]+", spaced.casefold()):
        found += [word] if word in KEYS | POSTCODES | PEOPLE | ENDS_LIKE_ID else _unglued(word)
    return tuple(found) or ("",)


def _unglued(word: str) -> list[str]:
    glued = re.fullmatch(r"(.{2,}?)(id|name|code|number|date|type|fips)|(fips|zip)(.+)", word)
    if glued is None or word in ("update", "candidate"):
        return [word]
    first, second = filter(None, glued.groups())
    return [*_unglued(first), second]


def mentions(name: str, known: frozenset[str]) -> bool:
    return not known.isdisjoint(words(name))
