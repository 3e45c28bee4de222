"""What cBioPortal, the GDC, CPTAC, Xena and LinkedOmics call the usual clinical facts, and their codes."""

import re
from collections.abc import Collection, Iterable

from pyutils.readers.delimited import column_key

CANCER_TYPE, GRADE, STAGE, HISTOLOGY, AGE, ER = "cancer type", "grade", "stage", "histological type", "age", "ER status"
# Patterns for a column's `bare_name`, the likeliest first.
NAMES = {
    CANCER_TYPE: r"""(tcga_pancanatlas_)?cancer_type_(acronym|abbreviation) cancer_type (project_)?project_id(_project)?
        _?primary_disease disease_code tumor_code""",
    GRADE: r"""grade tumou?r_grade (neoplasm_|tumou?r_)?histologic(al)?_grade(_figo)?
        (primary_tumou?r|path(ologic(al)?)?|nottingham|figo|who(_cns)?|isup|fuhrman|overall)_grade
        gleason_(grade_group|score)""",
    STAGE: r"""stage (ajcc_|uicc_)?path(ologic(al)?)?_(tumou?r_)?stage tumou?r_stage(_path(ologic(al)?)?)?
        neoplasm_disease_stage_american_joint_committee_on_cancer_code
        (ajcc|uicc|figo|tnm|overall|disease|masaoka|ann_arbor_pathologic)_?stage(_nature2012)?
        stage_(group|overall|at_diagnosis|highest_recorded) (ajcc_|uicc_|ann_arbor_)?clinical_(tumou?r_)?stage
        neoplasm_american_joint_committee_on_cancer_clinical_group_stage""",
    HISTOLOGY: r"""histologic(al)?_type histology(_annotation)? primary_diagnosis icd_o_3_histology
        histolog(y|ic(al)?)_(diagnosis|subtype|type) neoplasm_histologic_type_name tumou?r_(type|histology)
        tumor_other_histologic_subtype cancer_type_detailed oncotree_code""",
    AGE: r"""(patient_)?age(_in)?(_years)? age_at_(diagnosis|dx)(_in)?(_years)? diagnosis_age age_at_index
        age_at_(initial_pathologic_diagnosis|earliest_diagnosis_in_years|surgery) years_to_birth""",
    ER: r"er_status er_status_by_ihc er_ihc breast_carcinoma_estrogen_receptor_status er_status_nature2012",
}
# Overall and disease-free survival, each as `time:event` or `time of event+time of censoring:event`.
ENDPOINTS = (
    [
        "os_months:os_status",
        "os_days:os_status",
        "overall_survival_months:overall_survival_status",
        "os_time:os",
        "os_days:os_event",
        "os_time:os_status",
        "days_to_death+days_to_last_follow_up:vital_status",
        "days_to_death+days_to_last_followup:vital_status",
        "death_days_to+last_contact_days_to:vital_status",
    ],
    ["dfs_months:dfs_status", "dfs_days:dfs_status", "disease_free_months:disease_free_status", "dfi_time:dfi"],
)
# The GDC puts its table's name before a column's, and Xena after it. CPTAC's comes before a slash.
SOURCE = re.compile(r"^(diagnoses|demographic)_|_(diagnoses|demographic)(_xena_derived)?$|[(),]")

# In the TNM system, X says that something could not be assessed: pNX, GX, Stage X.
CATEGORY = re.compile(r"[ycpr]{0,2}([TNMGRLV]|stage |grade )((?P<unknown>X)\b|\d|is\b|[IV]+[ABC]?\b).*", re.IGNORECASE)
UNASSESSED = re.compile(
    r"x|.*(cannot be|not) (assess|determin|evalua|appl|specif|stage|grade|availab).*|.*unknown", re.IGNORECASE
)
# Ages from 90 are pooled, so that nobody can be recognised.
BOUND = re.compile(r"(?:[<>]=?|[≤≥])\s*(\d+)|(\d+)\s*(?:\+|(?:years )?(?:or|and) (?:older|over|above))", re.IGNORECASE)


def bare_name(column: str) -> str:
    return SOURCE.sub("", column_key(column.rpartition("/")[2]))


def columns_for(fact: str, columns: Iterable[str]) -> list[str]:
    """Those that may hold it, the likeliest first."""
    bare = {column: bare_name(column) for column in sorted(columns)}
    likeliest = (column for pattern in NAMES[fact].split() for column in bare if re.fullmatch(pattern, bare[column]))
    return list(dict.fromkeys(likeliest))


def meanings(column: str, cells: Collection[str]) -> dict[str, str | None]:
    """What the codes among a column's distinct cells stand for. None is a missing value."""
    if columns_for(AGE, [column]):
        return {cell: bound[1] or bound[2] for cell in cells if (bound := BOUND.fullmatch(cell))}
    coded = [match for cell in cells if (match := CATEGORY.fullmatch(cell))]
    # TX alone may be Texas, but not beside T1.
    assessed = {match[1].upper() for match in coded if not match["unknown"]}
    named = columns_for(GRADE, [column]) or columns_for(STAGE, [column])
    unknown = [match[0] for match in coded if match["unknown"] and (named or match[1].upper() in assessed)]
    is_category = named or 2 * len(coded) > len(cells)
    return dict.fromkeys([*unknown, *(filter(UNASSESSED.fullmatch, cells) if is_category else ())])
