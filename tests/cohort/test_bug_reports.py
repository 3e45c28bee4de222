"""Imitations of files from public bug reports, each with the value that it should give. Their values are invented."""

import gzip
import json
import re
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter

from histosignal.frames import as_parameter
from pyutils.cohort.inputs import read_inputs
from pyutils.cohort.options import SlideOptions, TargetOptions
from pyutils.cohort.slide_choice import read_slides
from pyutils.cohort.status import left_out_by_steps, over_limit, slide_status
from pyutils.cohort.stored import stored_inputs
from pyutils.encoders.importing import read_features
from pyutils.readers.gmt import read_gmt
from pyutils.readers.numbers import is_missing
from pyutils.readers.spots import read_spots
from pyutils.run.names import from_names
from pyutils.slides.annotated import annotated_tiles
from pyutils.slides.detected import measure_detections
from pyutils.slides.grid import read_grid
from pyutils.slides.settings import Tiling
from pyutils.slides.tiling import tile_slides
from pyutils.tables.features import SlideFeatures
from pyutils.tables.names import DETECTED
from pyutils.tables.results import ListedSlide
from pyutils.task.batch import StagedSlide
from pyutils.task.errors import InputError
from pyutils.tissues.inputs import TypeExamples
from tests.fixtures.plans import checked, first_part

TP53 = TargetOptions(mutated_genes=["TP53"])


@pytest.fixture
def cases(public_data):
    return public_data / "failing_inputs"


def read(folder, *, targets=(), wanted=None, **files):
    files = {"input": "samplesheet.csv" if (folder / "samplesheet.csv").exists() else "embeddings.csv"} | files
    return read_inputs({name: folder / file for name, file in files.items()}, targets=targets, wanted=wanted)


def said(messages, pattern):
    return any(re.search(pattern, message) for message in messages)


@pytest.mark.parametrize(
    ("case", "file", "expected"),
    [
        ("maf_failed_filters", "calls.maf", (8, 16)),
        ("mutation_zero_with_exponent", "mutations.tsv", (9, 15)),
        ("mutations_genes_as_rows", "mutations.tsv", (9, 15)),
        ("protein_change_without_position", "mutations.txt", (21, 39)),
        ("cbioportal_download_tables", "alterations_across_samples.tsv", (9, 13)),
    ],
)
def test_the_mutated_and_the_wild_type_are_counted(cases, case, file, expected):
    inputs = read(cases / case, mutations=file, wanted=TP53)
    assert tuple(inputs.columns["TP53 mutation"].value_counts()[[1, 0]]) == expected
    assert said(inputs.warnings, r"8 variants did not pass their FILTER \(common_variant") == file.endswith("maf")


def test_a_cell_that_is_no_mutation_stops_only_a_run_that_needs_its_gene(cases, write):
    folder = cases / "protein_change_without_position"
    file = write("m.txt", (folder / "mutations.txt").read_text().replace("LMdel", "see note"))
    assert read(folder, mutations=file, wanted=TP53).columns["TP53 mutation"].sum() == 21
    needed = read(folder, mutations=file, wanted=TargetOptions(mutated_genes=["PIK3R1"]))
    assert said(needed.problems, "column 'PIK3R1': 'see note' is no mutation")


@pytest.mark.parametrize("without", [None, "data_gene_panel_panel*", "data_gene_panel*", "GENE_PANEL"])
def test_a_gene_that_a_panel_lacks_is_not_wild_type(cases, tmp_path, without):
    """By the panels' own files, or else by the panels in which the gene was ever found mutated."""
    study = shutil.copytree(cases / "gene_panels", tmp_path / "study", ignore=shutil.ignore_patterns(without or ""))
    clinical = pd.read_csv(study / "data_clinical_sample.txt", sep="\t")
    clinical.drop(columns=[without], errors="ignore").to_csv(tmp_path / "clinical.csv", index=False)
    given = {"input": "study/embeddings.csv", "clinical": "clinical.csv", "mutations": "study/data_mutations.txt"}
    findings = checked(first_part(tmp_path, **given, mutated_genes="KMT2B,TP53"), tmp_path, tmp_path / "checked")[0]
    inputs = stored_inputs(tmp_path / "checked")
    assert inputs.columns["KMT2B mutation"].value_counts().to_dict() == {1: 12, 0: 24}
    assert inputs.columns["TP53 mutation"].count() == 60
    assert sum("panel" in row.reason for row in inputs.exclusions) == 24
    assert said(findings.warnings, "24 for KMT2B")


def test_a_matrix_of_any_alteration_names_the_right_download(cases):
    inputs = read(cases / "cbioportal_download_tables", mutations="sample_matrix.txt", wanted=TP53)
    assert said(inputs.problems, "copy number too.*across all samples")


def test_a_folder_of_maf_files_reads_as_one(cases, tmp_path):
    folder = cases / "maf_failed_filters"
    calls = pd.read_csv(folder / "calls.maf", sep="\t", comment="#")
    for sample, rows in [*calls.groupby("Tumor_Sample_Barcode"), ("empty", calls[:0])]:
        (tmp_path / "mafs" / sample).mkdir(parents=True)
        text = "#version gdc-1.0.0\n" + rows.to_csv(sep="\t", index=False)
        (tmp_path / "mafs" / sample / f"{sample}.maf.gz").write_bytes(gzip.compress(text.encode()))
    chosen = first_part(tmp_path, input=str(folder / "samplesheet.csv"), mutations="mafs", mutated_genes="TP53")
    findings = checked(chosen, tmp_path, tmp_path / "checked")[0]
    assert (findings.problems, findings.targets) == ([], ["TP53 mutation"])
    assert said(findings.warnings, "8 variants did not pass")
    assert said(findings.warnings, "no variant, and so name no sample: empty.maf.gz")


@pytest.mark.parametrize(
    ("case", "file", "target", "patients", "classes"),
    [
        ("clinical_better_id_column", "clinical.csv", "ER", 24, 2),
        ("clinical_better_id_column", "clinical_renamed.csv", "ER", 24, 2),
        ("not_performed_is_a_class", "clinical.csv", "TILs", 20, 2),
        ("not_performed_is_a_class", "clinical.csv", "ER", 24, 2),
        ("clinical_unused_column_twice", "clinical.csv", "grade", 24, 2),
        ("classes_mostly_numbers", "clinical.csv", "IntClust:classes", 48, 6),
        ("not_assessed_is_a_class", "clinical.csv", "pN", 52, 2),
        ("not_assessed_is_a_class", "clinical.csv", "pT", 54, 2),
        ("workbook_with_dictionary", "clinical.xlsx", "ER", 60, 2),
        ("clinical_patients_as_columns", "clinical.tsi", "ER", 60, 2),
        ("zipped_table", "clinical.csv.zip", "ER", 60, 2),
    ],
)
def test_a_clinical_column_has_its_patients_and_its_classes(cases, case, file, target, patients, classes):
    inputs = read(cases / case, clinical=file, targets=[target])
    (values,) = (own for _, own in inputs.columns.items())
    assert (values.count(), values.nunique()) == (patients, classes)


@pytest.mark.parametrize(
    ("case", "target", "message"),
    [
        ("classes_mostly_numbers", "IntClust", "IntClust:classes"),
        ("clinical_unused_column_twice", "material", "more than once"),
    ],
)
def test_a_column_that_cannot_be_read_has_its_remedy(cases, case, target, message):
    assert said(read(cases / case, clinical="clinical.csv", targets=[target]).problems, message)


def test_a_columns_name_may_have_commas(cases):
    names = from_names({"targets": "Overall survival, days:Survival status (1, dead; 0, alive)"}).tables.targets
    inputs = read(cases / "comma_in_column_name", clinical="clinical.csv", targets=names)
    assert (inputs.problems, inputs.events.shape, inputs.events.to_numpy().sum()) == ([], (30, 1), 15)
    assert is_missing("--")


@pytest.mark.parametrize(
    ("case", "file", "sets", "warning"),
    [
        ("gmx_read_as_gmt", "sets.gmx", 3, None),
        ("gmt_without_descriptions", "sets.gmt", 2, "no descriptions"),
        ("gmt_with_an_empty_set", "sets.gmt", 2, "left out: no_orthologues"),
        ("gmt_with_weights", "sets.gmt", 2, None),
    ],
)
def test_each_gene_set_has_its_four_genes(cases, case, file, sets, warning):
    inputs = read(cases / case, expression="expression.csv", programmes=file)
    assert (inputs.problems, list(map(len, inputs.gene_sets.values()))) == ([], [4] * sets)
    assert inputs.gene_sets["er"] == ["ESR1", "PGR", "GATA3", "FOXA1"]
    assert not warning or said(inputs.warnings, warning)


def test_a_gmx_file_is_known_by_its_descriptions_too_and_they_may_be_blank(write):
    expected = {"a": ["G1", "G3"], "b": ["G2"]}
    assert (
        read_gmt(write("s.txt", "a\tb\nna\tna\nG1\tG2\nG3\n"))
        == read_gmt(write("s.gmx", "a\tb\n\t\nG1\tG2\nG3\n"))
        == expected
    )


def from_files(sheet, files, tmp_path, **more):
    (listing := tmp_path / "files.json").write_text(json.dumps(list(map(str, files))))
    return read_inputs({"input": sheet, "expression": listing, **more}, samples=files)


@pytest.mark.parametrize(
    ("tool", "file", "column"),
    [("salmon", "P02/quant.genes.sf", "NumReads"), ("rsem", "P02.genes.results", "expected_count")],
)
def test_a_file_for_each_sample_gives_its_counts(cases, tmp_path, tool, file, column):
    folder = cases / "rna_file_for_each_sample"
    inputs = from_files(
        folder / "samplesheet.csv", [own for own in (folder / tool).rglob("*") if own.is_file()], tmp_path
    )
    counts = pd.read_csv(folder / tool / file, sep="\t", index_col=0)[column]
    assert (inputs.problems, inputs.expression.shape) == ([], (12, 12))
    np.testing.assert_allclose(
        inputs.expression.loc["P02", counts.index], np.log2(1000 * counts / counts.quantile(0.75) + 1)
    )


@pytest.mark.parametrize("expression", ["gdc", "gdc/gdc_sample_sheet.tsv"])
def test_other_kinds_of_data_in_a_gdc_cart_are_passed_over(cases, tmp_path, expression):
    folder = cases / "gdc_sheet_other_files"
    chosen = first_part(folder, input="embeddings.csv", expression=expression, genes="ESR1")
    assert checked(chosen, folder, tmp_path)[0].problems == []
    assert len(stored_inputs(tmp_path).expression) == 12


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_genes_may_have_a_symbol_and_an_id_in_two_header_rows(cases, tmp_path, order):
    folder = cases / "rna_two_header_rows"
    frame = pd.read_csv(folder / "expression.csv", header=[0, 1], index_col=0)
    frame.droplevel(1, axis=1).to_csv(tmp_path / "plain.csv")
    expected = read(folder, expression=tmp_path / "plain.csv").expression
    assert (expected.shape, expected.columns[0]) == ((60, 6), "ESR1")
    for file in ("expression.csv", as_parameter("expression", frame.reorder_levels(order, axis=1), tmp_path)):
        pd.testing.assert_frame_equal(read(folder, expression=file).expression, expected)


@pytest.mark.parametrize(
    ("case", "folder", "expected"),
    [
        ("annotations_passed_over", "annotations", {"Tumor": 36, "Stroma": 36, "Necrosis": 36}),
        ("qupath_all_objects", "all_objects", {"Tumor": 18, "Stroma": 18}),
        ("qupath_all_objects", "with_unnamed_types", {"Tumor": 18, "Stroma": 18}),
    ],
)
def test_all_that_a_person_drew_is_an_example_and_our_own_tiles_are_none(cases, tmp_path, case, folder, expected):
    chosen = first_part(cases / case, input="features", tissue_types=folder)
    assert checked(chosen, cases / case, tmp_path)[0].problems == []
    regions, labels = TypeAdapter(TypeExamples).validate_json((tmp_path / "tissue_types.json").read_text()).regions, []
    for file in (cases / case).glob("features/*"):
        tiles = read_features(file)
        labels += list(annotated_tiles(regions, SlideFeatures(file.stem, tiles.embeddings, tiles.corners, tiles.slide)))
    assert Counter(filter(None, labels)) == expected


def test_transcripts_are_summed_by_gene(cases, tmp_path, write):
    (tmp_path / "P01").mkdir()
    rows = "T1.1\t30\t1\nT2.4\t70\t1\nT3|G|-|-|B-201|B|9|\t100\t1\n"
    files, sheet = (
        [write("P01/abundance.tsv", f"target_id\test_counts\ttpm\n{rows}")],
        cases / "rna_file_for_each_sample/samplesheet.csv",
    )
    assert said(from_files(sheet, files, tmp_path).problems, "transcripts, such as T1.1, T2.4.*--gene_map")
    mapped = from_files(sheet, files, tmp_path, gene_map=write("map.csv", "id,gene_name\nT1,A\nT2.4,A\n"))
    assert mapped.expression.loc["P01"].to_dict() == pytest.approx(dict.fromkeys("AB", np.log2(1001)))


@pytest.mark.parametrize(
    ("file", "mpp", "expected"),
    [
        ("cellvit_one_large_nucleus/cells.geojson", 0.25, {"class=neoplastic": 0.6, "class=connective": 0.2}),
        ("qupath_counting_points/objects.geojson", 0.25, {"per_mm2": 3189, "class=tumor": 1}),
        ("qupath_child_objects/objects.geojson", 0.25, {"per_mm2": 3189}),
        ("hovernet_scanner_scale/nuclei.json", 0.22, {"area_um2": 43.56}),
        ("hovernet_scanner_scale/nuclei.json", 0.44, {"area_um2": 43.56}),
    ],
)
def test_cells_are_counted_and_regions_are_not(cases, file, mpp, expected):
    found = measure_detections(cases / file, mpp=mpp)
    assert {name: found[DETECTED + name] for name in expected} == pytest.approx(expected, rel=0.015)


def test_a_table_of_annotations_is_refused_with_or_without_their_counts(cases, tmp_path):
    file = cases / "qupath_annotation_table/measurements.txt"
    pd.read_csv(file, sep="\t").drop(columns="Num Detections").to_csv(tmp_path / "bare.csv", index=False)
    for path in (file, tmp_path / "bare.csv"):
        with pytest.raises(InputError, match=r"annotations are none|like regions"):
            measure_detections(path, mpp=0.25)


def spots(path):
    return read_spots(path, lambda names: [names.index("ESR1")])


def test_what_is_no_gene_is_no_part_of_a_spots_depth(cases, tmp_path):
    folder = cases / "spots_extra_number_columns"
    pd.read_csv(folder / "spots_plain.csv").copy().assign(mito=0.5).to_csv(tmp_path / "other.csv", index=False)
    for path in (folder / "spots.csv", tmp_path / "other.csv"):
        pd.testing.assert_frame_equal(spots(path).expression, spots(folder / "spots_plain.csv").expression)
    assert spots(tmp_path / "other.csv").passed_over == ["mito"]


def test_spots_have_their_symbols_and_are_of_one_section(cases):
    assert spots(cases / "spots_ensembl_ids/spots.h5ad").expression.shape == (64, 1)
    with pytest.raises(InputError, match="3 sections: V1"):
        spots(cases / "spots_several_sections/spots.h5ad")


def test_normal_tissue_in_a_samplesheet_is_left_out(cases):
    inputs = read(cases / "samplesheet_normal_tissue")
    assert (len(inputs.rows), len(inputs.left_out)) == (12, 4)


def test_an_ome_zarr_slide_is_named(cases, write):
    files = [str(file) for file in (cases / "ome_zarr_passed_over").rglob("[!.]*") if file.is_file()]
    assert said(
        read_slides(write("files.json", json.dumps(files)), SlideOptions()).warnings, "left out: P02.ome.zarr\\."
    )


def test_npz_files_and_the_first_stamps_positions_are_read(cases, public_data):
    assert read_features(cases / "npz_features/tile_embeddings/P01.npz").embeddings.shape == (6, 8)
    found = read_features(min(public_data.glob("stamp_crc/*.h5")), mpp=0.5)
    assert (found.slide["tile_level0_px"], np.gcd.reduce(found.corners.ravel())) == (512, 512)


@pytest.fixture
def tiled(cases, tmp_path):
    def tile(file, mask=None, **options):
        (row,) = tile_slides(
            [StagedSlide("s", cases / file, mask=mask and cases / mask)],
            tiling=Tiling(224, 0.5, **options),
            out=tmp_path,
            threads=1,
        )
        return row, read_grid(tmp_path / "grids/s.parquet")[0].corners if row.status == "ok" else None

    return tile


@pytest.mark.parametrize("colour", ["green", "black"])
def test_ink_over_tissue_is_left_out_and_the_rest_is_kept(tiled, colour):
    """The stroke fills two columns of tiles, and its margin reaches the one on each side."""
    assert set(tiled(f"pen_over_tissue/{colour}.tif")[1][:, 0]) == {0, 224, 1344}


def test_red_marker_on_glass_is_no_tissue(tiled):
    corners = tiled("red_marker/slide.tif")[1]
    assert (len(corners), corners[:, 0].max()) == (15, 448)


def test_an_immunostain_is_left_out_with_its_row_and_is_no_failure(tiled, cases, tmp_path):
    steps = [replace(tiled(f"ihc_among_he/slides/P01_{name}.tif")[0], slide_id=name) for name in ("HE", "KI67")]
    stained, brown = status = slide_status([ListedSlide("HE", "P01"), ListedSlide("KI67", "P01")], steps)
    assert (stained.status, stained.warning, brown.left_out, brown.n_tiles) == ("ok", None, True, 0)
    assert "does not look like H&E. --other_stains" in brown.reason
    assert [row.id for row in left_out_by_steps(steps)] == ["KI67"]
    assert (over_limit(status, max_failed=0), over_limit([brown], max_failed=1)[0][:8]) == ([], "No slide")
    kept, corners = tiled("ihc_among_he/slides/P01_KI67.tif", other_stains=True)
    assert (len(corners), kept.warning) == (30, "Much of it is brown, so it does not look like H&E.")
    assert "other_stains" not in read_grid(tmp_path / "grids/s.parquet")[1]["recipe"]


def test_a_gzipped_mask_and_a_pyramid_that_imagej_tagged_are_read_and_a_czi_has_its_remedy(tiled):
    assert len(tiled("mask_gzipped_geojson/s1.tif", "mask_gzipped_geojson/s1.geojson.gz")[1]) == 6
    assert tiled("pyramid_with_imagej_tag/slide.tiff")[0].status == "ok"
    assert "only some kinds of CZI" in tiled("czi_single_plane/s1.czi")[0].reason
