"""Plain text from a report in HTML or Markdown."""

import html
import re

_BLOCKS = "p|div|h[1-6]|ul|ol|table|tr|hr|section|html|head|body|pre"
_INLINE = "b|i|u|em|strong|span|font|a|sub|sup|td|th|tbody|thead|img|meta|o:p"
# Only known tags go, since "<5 mm" and placeholders such as "<NAME>" are text. HL7 and databases escape line breaks.
_TAG = re.compile(
    rf"(?P<item><li\b[^<>]*>)|(?P<line></?br\b[^<>]*>|\\\.br\\|(?:\\r)?\\(?-i:n))(?:[ \t]*\n)?|</li>|(?P<cell></t[dh]>)"
    r"|<!--[^<>]*-->|<(?P<hidden>style|script|title)\b[^<>]*>[^<]*</(?P=hidden)>"
    rf"|</?(?:(?P<block>{_BLOCKS})|{_INLINE})(?:\s+[\w-]+=[^<>]*| ?/)?>",
    re.IGNORECASE,
)
_REPLACEMENTS = {"item": "\n- ", "line": "\n", "cell": " ", "block": "\n\n"}
_ENTITY = re.compile(r"&(?:[a-z]{2,8}|#\d{1,6}|#x[\da-f]{1,5});", re.IGNORECASE)
# "___" and "[**Name**]" stand for what was blanked out of a report, and stay.
EMPHASIS = re.compile(r"(?<![\w\[*])(\*{1,3}|_{1,2})([^\W_][^*_\n]*)(?<![^:]\s)\1(?![_\]*])")
HEADING = re.compile(r"^[ \t]*#{1,6}[ \t]([^#\n]*)#*$", re.MULTILINE)
_UNDERLINE = re.compile(r"^[ \t]*(?:[-*]{3,9}|={3,}|```\w*|\|[-:| ]+\|)[ \t]*$", re.MULTILINE)


def strip_markup(text: str) -> str:
    """Removes tags, emphasis and the marks of headings. Lines, paragraphs and lists stay."""
    text = _TAG.sub(lambda tag: _REPLACEMENTS.get(tag.lastgroup or "", ""), text)
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text).replace("\xa0", " ")
    text = HEADING.sub(lambda line: f"\n{line[1].strip()}{closing(line[1])}\n", EMPHASIS.sub(r"\2", text))
    return _UNDERLINE.sub("", text)


def closing(title: str) -> str:
    """The colon that tells a heading from a statement once its marks are gone, unless it has punctuation already."""
    return "" if re.search(r"[:?]|[.!]\W*$", title) else ":"
