"""The 27 items of TRIPOD+AI, which journals ask of a paper about a prediction model. The words are not theirs."""

from enum import Enum


class Item(Enum):
    """In their order. Each has its topic, what it asks for, and what of that no run can know."""

    TITLE = "Title", "That a model is built or tested, for whom, and of what", "Write it."
    ABSTRACT = "Abstract", "A summary of the study", "Write it, by the statement's own list for abstracts."
    BACKGROUND = (
        "Background",
        "The clinical need, other models, the intended use and users, and known inequalities",
        "Write it.",
    )
    OBJECTIVES = "Objectives", "Whether the study builds a model, tests one, or both", "State the clinical question."
    DATA = (
        "Data",
        "Where the data come from, and from when",
        "Name the sources and their dates, and say whom they stand for.",
    )
    PARTICIPANTS = (
        "Participants",
        "The setting, who could take part, and their treatment",
        "Give the setting, the criteria and any treatment.",
    )
    PREPARATION = (
        "Preparation of the data",
        "How the data were cleaned and checked",
        "Add what was done before this run, and whether it was alike for all groups.",
    )
    OUTCOME = (
        "Outcome",
        "What is predicted, and how it was measured",
        "Say how, when and by whom each was measured, and whether without seeing the slides.",
    )
    PREDICTORS = (
        "Predictors",
        "What the model is given, and how that was chosen and measured",
        "Say how and when the slides were stained and scanned, and why these encoders.",
    )
    SAMPLE_SIZE = "Sample size", "Why this many patients are enough", "Say how the number came about."
    MISSING_DATA = "Missing data", "What was done about missing values", "Say why they are missing."
    ANALYSIS = "Analysis", "How the data were split, the model fitted and tuned, and its performance measured", ""
    CLASS_IMBALANCE = "Class imbalance", "Whether rare classes were weighted or resampled", ""
    FAIRNESS = (
        "Fairness",
        "What was done so that the model serves all groups",
        "Say which groups matter, and what was done for them.",
    )
    MODEL_OUTPUT = "Output", "What the model gives, and how any threshold was set", ""
    TRAINING_AND_EVALUATION = (
        "Training and evaluation",
        "How the data that test the model differ from those that built it",
        "Say how the settings, the criteria and the measurements differ.",
    )
    ETHICS = "Ethics", "Approval and consent", "Name the committee, and the consent or its waiver."
    OPEN_SCIENCE = "Open science", "Funding, interests, protocol, registration, data and code", "Give all but the code."
    PATIENT_INVOLVEMENT = (
        "Patients and the public",
        "Their part in the study",
        "Describe it, or say that they had none.",
    )
    FLOW = (
        "The patients analysed",
        "Their flow through the study, and their characteristics",
        "Add any who were left out before this run.",
    )
    DEVELOPMENT = "Numbers in each analysis", "How many patients and outcomes each has", ""
    SPECIFICATION = (
        "The model itself",
        "All that others need to make its predictions",
        "Say who may have it, and on what terms.",
    )
    PERFORMANCE = "Performance", "Estimates with intervals, also by subgroup and by hospital", ""
    UPDATING = "Updating", "The results of any change to the model for new data", ""
    INTERPRETATION = "Interpretation", "What the results mean, beside earlier work and for fairness", "Write it."
    LIMITATIONS = "Limitations", "What may bias the results, or keep them from holding elsewhere", "Write them."
    USABILITY = "Use in care", "What happens with poor inputs, what users must know, and the next steps", "Write it."

    def __init__(self, topic: str, asks: str, for_author: str) -> None:
        self.topic, self.asks, self.for_author = topic, asks, for_author
