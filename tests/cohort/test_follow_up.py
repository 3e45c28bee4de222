import pytest

from pyutils.cohort.follow_up import endpoint_columns, follow_up, usual_endpoints
from pyutils.cohort.patient_tables import patient_records
from pyutils.task.errors import InputError

GDC = "case_submitter_id,vital_status,days_to_death,days_to_last_follow_up,treatment_type\n" + "".join(
    f"{row},{treatment}\n" for row in ("a,Dead,30,12", "b,Alive,'--,40") for treatment in ("drug", "radiation")
)


@pytest.fixture
def read(write):
    def read_follow_up(text, pair=None, **options):
        records, _ = patient_records(write("c.csv", text), {"a", "b"}, scope="clinical")
        table = follow_up(records, *endpoint_columns(records, pair or usual_endpoints(records)[0]), **options)
        return table.to_numpy().tolist()

    return read_follow_up


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("PATIENT_ID,OS_MONTHS,OS_STATUS\na,30,1:DECEASED\nb,40,0:LIVING\n", {}),
        ("patient,os days,os status\na,30,Dead\nb,40,Alive\n", {}),
        ("sample,OS,OS.time\na,1,30\nb,0,40\n", {}),
        (GDC, {}),
        ("case_id,months,censorship\na,30,0.0\nb,40,1.0\n", {"pair": "months:censorship", "censoring": ["Censorship"]}),
        ("patient,t,alive\na,30,no\nb,40,yes\n", {"pair": "t:alive", "censoring": ["alive"]}),
    ],
)
def test_every_layout_gives_the_same_follow_up(read, text, options):
    assert read(text, **options) == [[30, True], [40, False]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (GDC, {"pair": "days_to_death:vital_status"}, "no censored patient has a time"),
        ("patient,t,alive\na,30,no\n", {"pair": "t:alive"}, "--censoring 'alive'"),
        ("patient,t,e\na,30,1:LIVING\n", {"pair": "t:e"}, "line 2, column 'e': .*name it in --censoring"),
        ("patient,t,e\na,30,1:DECEASED\n", {"pair": "t:e", "censoring": ["e"]}, "out of --censoring"),
    ],
)
def test_what_could_turn_survival_around_is_refused(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)
