"""The methods section's paragraphs, and the works that they cite."""

from dataclasses import dataclass, field

NEXTFLOW = "Di Tommaso et al., Nextflow enables reproducible computational workflows. Nature Biotechnology 35, 316–319 (2017). https://doi.org/10.1038/nbt.3820"  # fmt: skip # noqa: E501
ATLAS = "Ndubuisi, What Carries the Signal in Pathology Foundation-Model Atlases? A Patient-Level Controlled Benchmark in Breast Cancer. arXiv (2026). https://doi.org/10.48550/arXiv.2608.00105"  # fmt: skip # noqa: E501
GECKO = "Kapse et al., GECKO: Gigapixel Vision-Concept Contrastive Pretraining in Histopathology. ICCV (2025). https://doi.org/10.48550/arXiv.2504.01009"  # fmt: skip # noqa: E501
TRIPOD = "Collins et al., TRIPOD+AI statement: updated guidance for reporting clinical prediction models that use regression or machine learning methods. BMJ 385, e078378 (2024). https://doi.org/10.1136/bmj-2023-078378"  # fmt: skip # noqa: E501
GSEAPY = "Fang, Liu and Peltz, GSEApy. Bioinformatics 39, btac757 (2023). https://doi.org/10.1093/bioinformatics/btac757"  # fmt: skip # noqa: E501
# By the address in an encoder's record.
AUTHORS = {
    "https://arxiv.org/abs/2304.07193": "Oquab et al. (2023)",
    "https://doi.org/10.1101/2023.07.21.23292757": "Filiot et al. (2023)",
    "https://arxiv.org/abs/2409.09173": "Filiot et al. (2024)",
    "https://doi.org/10.1038/s41591-024-02857-3": "Chen et al., Nature Medicine (2024)",
    "https://doi.org/10.1038/s41591-024-03141-0": "Vorontsov et al., Nature Medicine (2024)",
    "https://arxiv.org/abs/2408.00738": "Zimmermann et al. (2024)",
    "https://doi.org/10.1038/s41591-024-02856-4": "Lu et al., Nature Medicine (2024)",
    "https://arxiv.org/abs/2411.19666": "Ding et al. (2024)",
    "https://doi.org/10.1038/s41586-024-07894-z": "Wang et al., Nature (2024)",
    "https://doi.org/10.1038/s41586-024-07441-w": "Xu et al., Nature (2024)",
    "https://arxiv.org/abs/2504.05186": "Karasikov et al. (2025)",
    "https://doi.org/10.1038/s41591-023-02504-3": "Huang et al., Nature Medicine (2023)",
    "https://arxiv.org/abs/2306.11207": "Ikezogwo et al. (2023)",
    "https://arxiv.org/abs/2405.10254": "Shaikovski et al. (2024)",
    "https://arxiv.org/abs/2506.09022": "Shao et al. (2025)",
    "https://arxiv.org/abs/2408.02859": "Jaume et al. (2024)",
    "https://arxiv.org/abs/2303.15343": "Zhai et al. (2023)",
    "https://arxiv.org/abs/2501.16239": "Filiot et al. (2025)",
    "https://doi.org/10.1038/s41551-025-01488-4": "Ma et al., Nature Biomedical Engineering (2025)",
    "https://doi.org/10.1038/s41467-025-66220-x": "Xu et al., Nature Communications (2025)",
}
# The encoders as their makers write them.
TITLES = {
    **{f"dinov2_{size}": f"DINOv2-{size}" for size in ("small", "base", "large")},
    **{f"h_optimus_{number}": f"H-optimus-{number}" for number in (0, 1)},
    **{name: name.upper() for name in ("uni", "conch", "chief", "plip", "titan", "prism")},
    **{name: name.capitalize() for name in ("phikon", "virchow", "virchow2", "midnight", "feather", "madeleine")},
    **{"quiltnet": "QuiltNet", "siglip": "SigLIP", "gigapath_slide": "Prov-GigaPath", "chief_slide": "CHIEF"},
    **{"h0_mini": "H0-mini", "gpfm": "GPFM", "mstar": "mSTAR"},
    **{"phikon_v2": "Phikon-v2", "uni2_h": "UNI2-h", "conch_v1_5": "CONCH v1.5", "prov_gigapath": "Prov-GigaPath"},
}


@dataclass
class Methods:
    paragraphs: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)

    def cite(self, reference: str) -> str:
        if reference not in self.references:
            self.references.append(reference)
        return f"[{self.references.index(reference) + 1}]"

    @property
    def text(self) -> str:
        numbered = "\n".join(f"[{number}] {text}" for number, text in enumerate(self.references, 1))
        return "\n\n".join([*self.paragraphs, numbered]) + "\n"


def reference_to(encoder: str, paper: str) -> str:
    """From the address in its record. Every paper at arXiv has a DOI that is made from its number."""
    address = paper.replace("https://arxiv.org/abs/", "https://doi.org/10.48550/arXiv.")
    return ". ".join(filter(None, [AUTHORS.get(paper), titled(encoder), address]))


def listed(names: list[str]) -> str:
    """As running text: a, b and c."""
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


def titled(encoder: str) -> str:
    """A user's own name stays as it is."""
    return TITLES.get(encoder, encoder)
