"""Between a segment's terminology as Slicer writes it in one line, and the codes of a DICOM segment."""

from typing import Any

from pydicom import Dataset

_CONTEXT = "Segmentation category and type - DICOM master list"
_REGION_CONTEXT = "Anatomic codes - DICOM master list"
_TISSUE = "SCT^85756007^Tissue"


def entry_of(segment: Dataset) -> str:
    """The entry for an item of a SEG's segments or of a structure set's observations; empty if it has no type."""
    category, kind, region = (
        _first(segment, f"{name}Sequence")
        for name in ("SegmentedPropertyCategoryCode", "SegmentedPropertyTypeCode", "AnatomicRegion")
    )
    kind = kind or _first(segment, "RTROIIdentificationCodeSequence")
    if not (category and kind):
        return ""
    # Older files have the modifiers beside the codes, not within them.
    modifier, region_modifier = (
        _first(code, keyword) or _first(segment, keyword)
        for code, keyword in (
            (kind, "SegmentedPropertyTypeModifierCodeSequence"),
            (region, "AnatomicRegionModifierSequence"),
        )
    )
    return "~".join(
        [_CONTEXT, *map(_text, (category, kind, modifier)), _REGION_CONTEXT, *map(_text, (region, region_modifier))]
    )


def codes_of(entry: str) -> tuple[Any, Any, Any]:
    """The category, the type and the anatomic region or None, with their modifiers. Without a type it is tissue."""
    parts = [*entry.split("~"), *[""] * 7]
    category, kind, modifier, region, region_modifier = (_code(parts[index]) for index in (1, 2, 3, 5, 6))
    if category is None or kind is None:
        return _code(_TISSUE), _code(_TISSUE), None
    if modifier is not None:
        kind.SegmentedPropertyTypeModifierCodeSequence = [modifier]
    if region is not None and region_modifier is not None:
        region.AnatomicRegionModifierSequence = [region_modifier]
    return category, kind, region


def long_string(text: str) -> str:
    """As DICOM's type LO allows: 64 bytes on one line, without the backslash that separates values."""
    plain = "".join(letter if letter.isprintable() else " " for letter in text.replace("\\", "/"))
    return plain.strip().encode()[:64].decode(errors="ignore").strip()


def _first(item: Dataset, keyword: str) -> Dataset:
    return (item.get(keyword) or [Dataset()])[0]


def _text(code: Dataset) -> str:
    value = code.get("CodeValue") or code.get("LongCodeValue") or code.get("URNCodeValue")
    parts = (code.get("CodingSchemeDesignator"), value, code.get("CodeMeaning"))
    return "^".join(str(part or "").translate(str.maketrans("^~|", "   ")) for part in parts)


def _code(text: str) -> Any:
    from highdicom.sr import CodedConcept

    scheme, value, meaning, *_ = (*text.split("^"), "", "")
    return CodedConcept(value, scheme, long_string(meaning) or value) if scheme and value else None
