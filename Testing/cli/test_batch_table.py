"""Tables as people and spreadsheets save them."""

from pathlib import Path

import pytest

from IBSegmentationLib import InputError
from IBSegmentationLib.cli.batch.cases import Defaults, Destination, entries_of
from IBSegmentationLib.cli.batch.table import read_table

CLEAN = "case,image,control,classes,mir,refine\nMüller,p1/a.nrrd,p1/b.nrrd,3,,no\n007,p2/a.nrrd,,,0.85,\n"


@pytest.fixture
def entries(tmp_path):
    def read(text, encoding="utf-8", **settings):
        path = tmp_path / "cases.csv"
        path.write_bytes(text.encode(encoding))
        destination = Destination(Path("out"), ".nrrd", False, False, False)
        return entries_of(read_table(path), Defaults(None, None, False, settings), destination)

    return read


def test_a_clean_table(entries, tmp_path):
    first, second = entries(CLEAN, classes=5, bins=64)
    assert (first.name, first.case.method, second.name, second.case.method) == (
        "Müller",
        "one-sided",
        "007",
        "histogram",
    )
    assert [source.path for source in first.case.controls] == [tmp_path / "p1/b.nrrd"]
    assert first.case.settings == {"classes": 3, "refine": False, "bins": 64}
    assert second.case.settings == {"mir": 0.85, "bins": 64}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("0.85", "0,85"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("/", "\\"),
        "Our study,,\n\n" + CLEAN.replace("\n", ",,\n,,,,\n"),
        CLEAN.replace("case,image", "Case, IMAGE 1").replace(",3,", ",3.0,").replace("0.85", "85%"),
        CLEAN.replace("refine\n", "refine,Age\n").replace(",no", ",FALSE,61"),
        CLEAN.replace("\n007", "\n" + CLEAN.splitlines()[0] + "\n007"),
    ],
)
def test_other_ways_to_save_it(entries, text):
    assert entries(text) == entries(CLEAN)


@pytest.mark.parametrize(
    ("heading", "cell", "advice"),
    [
        ("brain mask", "p1/brain.nrrd", "means 'mask'"),
        ("BrainMask", "missing", "means 'mask'"),
        ("mask label", "2", "means 'mask'"),
        ("ROI", "p1/brain.NII.gz", "names files"),
        ("preop", r"p1\dicom", "names files"),
        ("control scan", "p1", "names files"),
        ("", "brain.nrrd", "no heading. It names files"),
        ("Number of classes", "3", "means 'classes'"),
        ("class count", "3", "means 'classes'"),
        ("nbins", "64", "means 'bins'"),
        ("target MIR", "85%", "means 'mir'"),
        ("Bias correction", "Yes", "means 'correct_bias'"),
        ("alignment", "no", "means 'align'"),
        ("SeriesNumber", "4", "means 'series'"),
        ("segmentation method", "Split merge", "means 'method'"),
        ("change map", "yes", "--change-map"),
    ],
)
def test_a_column_that_looks_like_an_input_or_a_setting_is_never_passed_over(entries, tmp_path, heading, cell, advice):
    (tmp_path / "p1/dicom").mkdir(parents=True)
    with pytest.raises(InputError, match=advice):
        entries(f"{heading},image\n,a.nrrd\n{cell},b.nrrd\n")
    assert entries(f"Note: {heading},image\n{cell},b.nrrd\n") == entries("image\nb.nrrd\n")


def test_the_users_own_columns_are_passed_over(entries, tmp_path):
    (tmp_path / "p1").mkdir()
    own = {
        "age": "61",
        "site": "Girona",
        "sex": "F",
        "patient": "p1",
        "scan date": "2020/01/03",
        "weight": "n/a",
        "image quality": "4",
        "control group": "yes",
        "tumour region": "frontal",
        "ASA class": "2",
        "dose": "/",
        "method of surgery": "awake",
        "series description": "T1 MPRAGE",
        "case notes": "see a.pdf",
        "mirror": "1",
    }
    assert entries(f"image,{','.join(own)}\na.nrrd,{','.join(own.values())}\n") == entries("image\na.nrrd\n")


def test_channels_and_names_from_paths(entries):
    (entry,) = entries("image,control,control 2\n../data/p1/t1.nii.gz,a.nrrd,b.nrrd\n")
    assert entry.case.output == Path("out/data_p1_t1.nrrd")
    assert [source.path.name for source in entry.case.controls] == ["a.nrrd", "b.nrrd"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("scan,control\na,b\n", 'no column headed "image"'),
        ("image\n\n", "no case"),
        ("image,masks\na,b\n", "If it means 'mask'"),
        ("image,Mask file\na,b\n", "If it means 'mask'"),
        ("image,mask,Mask\na,b,c\n", "two columns"),
        ("case,image\nA,a\na,b\n", "Lines 2 and 3"),
        ('case,image\na,"a\nb,b\n', "line 2 .* never closed"),
        ('case,image,note\na,a.nrrd,"big\nb,b.nrrd,\nc,c.nrrd,5" scar\nd,d.nrrd,\n', "line 2 .* never closed"),
        ("image,mask,Label\na.nrrd,m.nrrd,2\n", "means 'mask_segment'"),
        ("image,preoperative,plan,Tumor segment\na.nrrd,b.nrrd,p.nrrd,GTV\n", "means 'tumour'"),
    ],
)
def test_tables_that_cannot_be_trusted_are_refused(entries, text, cause):
    with pytest.raises(InputError, match=cause):
        entries(text)


def test_an_encoding_that_could_only_be_guessed_is_refused_with_the_way_out(entries):
    with pytest.raises(InputError, match="CSV UTF-8"):
        entries(CLEAN, "cp1252")


def test_excels_unicode_text_is_read(entries):
    assert entries(CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16") == entries(CLEAN)


def test_a_note_may_have_several_lines(entries):
    first, second = entries('case,image,note\na,a.nrrd,"Seen twice,\nonce, later, at home"\nb,b.nrrd,\n')
    assert (first.own, second.name) == (["Seen twice,\nonce, later, at home"], "b")


def test_a_misspelt_anatomy_does_not_become_another_method(entries):
    good, bad, empty = entries("image,anatomy\na,brain\nb,brian\nc,\n")
    assert (good.case.method, empty.case.method) == ("tissues", "histogram")
    assert "not 'brian'" in bad.case


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image;split_regions\na;20.000\n", "split_regions must be a whole number"),
        ("image,mir\na,0,8\n", "more cells"),
        ("image,regions\na,3\n", "no setting 'regions'"),
        ("image,method\na,one-sided\n", "needs a control"),
        ("image,case\n,a\n", "no image"),
        ("image,refine\na,perhaps\n", "yes or no"),
    ],
)
def test_a_bad_row_fails_alone(entries, text, cause):
    bad, good = entries(text + "b\n")
    assert bad.case.startswith("Line 2: ")
    assert cause in bad.case
    assert good.case.images[0].path.name == "b"


def test_an_option_that_no_case_takes_is_refused(entries):
    with pytest.raises(InputError, match="--regions is not a setting of histogram or one-sided"):
        entries(CLEAN, regions=4)


def test_a_case_never_writes_what_another_reads(entries, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    writer, reader = entries("case,image\nscan,a.nrrd\nlater,out/scan.nrrd\n")
    assert "also an input of the case later" in writer.case
    assert reader.case.output == Path("out/later.nrrd")
