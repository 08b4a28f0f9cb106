"""Which files hold secrets, going by their names."""

import re

_SECRET_NAME = re.compile(
    r"""\.env([._-].*)? | \.(envrc|netrc|pgpass|npmrc|pypirc|htpasswd|git-credentials|my\.cnf)
    | .*\.(env|pem|key|p12|pfx|jks|keystore|tfvars|tfstate) | id_(rsa|dsa|ecdsa|ed25519)
    | \.?(secrets?|credentials)(\.(json|ya?ml|toml|ini|txt))?""",
    re.VERBOSE | re.IGNORECASE,
)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.fullmatch(name))


def is_template(name: str) -> bool:
    """Such as .env.example, whose values are all over a project's other files."""
    return name.lower().endswith((".example", ".sample", ".template", ".dist"))
