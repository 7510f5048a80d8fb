"""The few kinds of block that the ordering tells apart."""

from dla_cli.classes import Role, role_of

UNKNOWN, TEXT, HEADING, FIGURE, TABLE, CAPTION, FOOTNOTE, ASIDE, HEADER, FOOTER, FURNITURE = range(11)

_ROLES = {
    HEADING: (Role.TITLE, Role.HEADING),
    FIGURE: (Role.FIGURE, Role.CHART),
    TABLE: (Role.TABLE,),
    CAPTION: (Role.CAPTION, Role.FIGURE_CAPTION, Role.TABLE_CAPTION, Role.FLOAT_NOTE),
    FOOTNOTE: (Role.FOOTNOTE,),
    ASIDE: (Role.MARGIN_NOTE, Role.DROP_CAPITAL, Role.FORMULA_NUMBER, Role.SEAL, Role.NOISE, Role.OTHER),
    HEADER: (Role.HEADER, Role.HEADER_IMAGE),
    FOOTER: (Role.FOOTER, Role.FOOTER_IMAGE),
    FURNITURE: (Role.FURNITURE, Role.PAGE_NUMBER),
}
_KINDS = {role: kind for kind, roles in _ROLES.items() for role in roles}


def kind_of(label: str | None) -> int:
    """The kind of a label. `FURNITURE` is a header or a footer, as its position decides."""
    role = role_of(label)
    return UNKNOWN if role is None else _KINDS.get(role, TEXT)
