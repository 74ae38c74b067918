"""Small made-up files in the instruments' formats."""

# Lines stay whole, as in the files.
# ruff: noqa: E501

import io
import zipfile


def tabs(text):
    return text.replace("|", "\t")


# In each of these, the first well has a Ct of 24.5 and the second did not amplify.
QPCR = {
    "QuantStudio": tabs(
        "* Block Type = 96-Well Block\n\n[Sample Setup]\nWell|Well Position|Target Name\n1|A1|N\n\n"
        "[Results]\nWell|Well Position|Omit|Sample Name|Target Name|Task|Ct Mean|CT|Quantity\n"
        "1|A1|false|P01|N|UNKNOWN|30|24.500|1,250.5\n2|A2|false|P02|N|UNKNOWN||Undetermined|\n"
        "3|A3|false||||||\n\nAnalysis Type = Singleplex\n\n"
        "[Melt Curve]\nWell|Well Position|Reading|A|B|C|D|Derivative\n1|A1|1|1|1|1|1|33\n"
    ),
    "Design & Analysis": "# File Name: run.eds\n# Comment: a, b; c\n\n"
    "Well,Well Position,Omit,Sample,Target,Amp Status,Cq,Cq Mean\n"
    "1,A1,FALSE,P01,1,AMP,24.5,30\n2,A2,FALSE,P02,1,NO_AMP,UNDETERMINED,\n",
    "StepOne": tabs(
        "* Instrument Type = steponeplus\r\r[Results]\rWell|Target Name|ΔCт|Cт Mean|Cт\r"
        "A1|N|2,1|30,1|24,5\rA2|N|||Undetermined\r"
    ),
    "StepOne, saved again": "Well,Target Name,_C_,C_,C_ Mean\nA1,N,2,24.5,30\nA2,N,,Undetermined,\n",
    "7500": "Run Date: Monday, May 4, 2026\n\nWell,Sample Name,Detector,Task,Ct,StdDev Ct\n"
    "A1,P01,N,Unknown,24.5,0.1\nA2,P02,N,Unknown,Undet.,\n",
    "numbered wells": "Block Type,96fast\nWell,Detector,Task,Ct\n1,N,Unknown,24.5\n2,N,Unknown,Undet.\n",
    "CFX": ";Well;Fluor;Target;Content;Cq;Cq Mean\n;A01;FAM;;Unkn;24,5;24,5\n;A02;FAM;;Unkn;NaN;0\n",
    "LightCycler 480": tabs(
        "Experiment: run  Selected Filter: FAM (465-510)\nInclude|Color|Pos|Name|Cp|Status\n"
        "True|255|A1|Sample 1|24.5|\nTrue|65280|A2|Sample 2| |\n"
    ),
    "LightCycler 96": tabs(
        "Color|Position|Sample Name|Gene Name|Cq|Call|Excluded|Dye\n"
        "|A1|P01|N|24.5|Positive|Unchecked|FAM\n|A2|P02|N|-|Negative|Unchecked|FAM\n"
    ),
    "AriaMx": "Well,Well Name,Dye,Target,Cq (∆R)\nA1,P01,FAM,N,24.5\nA2,P02,FAM,N,No Cq\n",
    "MxPro": tabs(
        "Well |Assay |Well Type |Threshold (dRn) |Ct (dRn) |\n"
        "  A1 | FAM | Unknown | 0,004 |  24,50 |\n  A2 | FAM | Unknown | 0,004 |  No Ct |\n"
    ),
}

ROTOR_GENE = (
    '"Excel Analysed Data Export"\n\n"Quantitative analysis of Cycling A.Green (Page 1)"\n\n'
    '"No.";"Name";"Type";"Ct";"Rep. Ct"\n"25";"P01";"Unknown";"24,5";"30"\n'
    '"26";"P02";"Unknown";"";""\n\n"Melt analysis of Melt A.Green (Page 1)"\n\n'
    '"No.";"Name";"Genotype";"Peak 1"\n"25";"P01";"";"83,5"\n\n'
    '"Quantitative analysis of Cycling A.Yellow (RP)"\n\n'
    '"No.";"Name";"Type";"Ct";"Rep. Ct"\n"25";"P01";"Unknown";"28";"28"\n'
)

BMG = "Test name: ELISA,Date: 1/2/2026\nAbsorbance\n\nRaw Data (450)\n,1,2,3,\nA,0.1,1.25,\nB,0.2,0.3,2.5\n"


def gen5(plate="Plate 1", first="0.100"):
    return tabs(
        f"Software Version|3.11\n\nPlate Number|{plate}\nReader Type:|ELx800\n\n"
        "Layout\n|1|2\nA|SPL1|SPL2|Well ID\n|1|1|Conc/Dil\nB|SPL3|BLK|Well ID\n|1||Conc/Dil\n\n"
        f"Results\n|1|2\nA|{first}|OVRFLW|450\n|0.050|OVRFLW|Blank 450\n|7.5|?????|[Concentration]\n"
        "B|*0.900*|0.050|450\n|0.850|0.000|Blank 450\n|80.1|0.5|[Concentration]\n\n"
    )


def softmax(wavelengths=(450,), rows=range(8), read="Endpoint"):
    """A well's value is its row + its column / 100, plus 10 for each later wavelength."""
    columns = "|".join(map(str, range(1, 13)))
    lines = [
        "##BLOCKS= 2",
        f"Plate:|P1|1.3|PlateFormat|{read}|Absorbance|Raw|FALSE|1||||||{len(wavelengths)}|"
        + " ".join(map(str, wavelengths)),
        "|Temperature(°C)|" + "||".join([columns] * len(wavelengths)),
    ]
    for row in range(8):
        reads = [
            "|".join(f"{10 * n + row + c / 100:.2f}" if row in rows else "" for c in range(1, 13))
            for n in range(len(wavelengths))
        ]
        lines.append(f"|{'25.0' if row == rows[0] else ''}|" + "||".join(reads))
    lines += ["", "||" + columns, *["||" + "|".join("9" * 12)] * 8, "~End"]
    lines += ["Group: Unknowns", "Sample|Well|Result", "01|A1|55", "~End"]
    return tabs("\n".join(lines) + "\n")


def rdml_xml(*runs, maker="CFX"):
    """Each run is a dye, and per reaction the XML inside its `data` element."""
    targets = "".join(f'<target id="{dye}-gene"><dyeId id="{dye}"/></target>' for dye, _ in runs)
    body = "".join(
        f'<run id="run {order}"><instrument>{maker}</instrument><thermalCyclingConditions id="p"/>'
        "<pcrFormat><rows>8</rows><columns>12</columns></pcrFormat>"
        + "".join(
            f'<react id="{place}"><sample id="s"/><data><tar id="{dye}-gene"/>{inner}'
            "<adp><cyc>1</cyc><fluor>2</fluor></adp></data></react>"
            for place, inner in reactions.items()
        )
        + "</run>"
        for order, (dye, reactions) in enumerate(runs, 1)
    )
    return (
        f'<rdml xmlns="http://www.rdml.org" version="1.1">{targets}<thermalCyclingConditions id="p">'
        "<step><loop><repeat>40</repeat></loop></step></thermalCyclingConditions>"
        f'<experiment id="e">{body}</experiment></rdml>'
    )


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def results(readout):
    return [(r.well or r.pool, r.state, r.value) for r in readout.readings]
