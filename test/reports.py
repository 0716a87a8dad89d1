"""The conformance runner's results, and their forms as TAP and as JUnit XML."""

from __future__ import annotations

import re
from dataclasses import dataclass
from xml.etree import ElementTree


@dataclass(frozen=True)
class Result:
    name: str
    fault: str  # empty where the program passed; the first line sums it up
    seconds: float
    known: str  # the reason, where the program is listed as known to fail

    @property
    def summary(self) -> str:
        return self.fault.partition("\n")[0]


def tap(results: list[Result]) -> str:
    """TAP version 13; a known failure is a TODO test."""
    lines = ["TAP version 13", f"1..{len(results)}"]
    for number, result in enumerate(results, 1):
        name = " ".join(re.sub(r"([\\#])", r"\\\1", result.name).splitlines())
        directive = f" # TODO {result.known}" if result.known else ""
        lines.append(f"{'not ok' if result.fault else 'ok'} {number} - {name}{directive}")
        lines += [f"# {line}" for line in result.fault.splitlines()]
    return "\n".join(lines) + "\n"


def xml_text(text: str) -> str:
    """XML 1.0 cannot hold most control characters, even as references."""
    return re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)


def junit(results: list[Result], title: str) -> str:
    """One JUnit suite; a known failure is a skipped test that carries its reason and its fault."""
    suite = ElementTree.Element("testsuite", name=xml_text(title), tests=str(len(results)), errors="0",
                                failures=str(sum(bool(r.fault and not r.known) for r in results)),
                                skipped=str(sum(bool(r.fault and r.known) for r in results)),
                                time=f"{sum(r.seconds for r in results):.3f}")
    for result in results:
        area, _, name = xml_text(result.name).partition("/")
        case = ElementTree.SubElement(suite, "testcase", classname=area, name=name, time=f"{result.seconds:.3f}")
        if result.fault:
            detail = ElementTree.SubElement(case, "skipped" if result.known else "failure",
                                            message=xml_text(result.known or result.summary))
            detail.text = xml_text(result.fault)
    ElementTree.indent(suite)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(suite, encoding="unicode") + "\n"
