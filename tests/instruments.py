"""Small files in instruments' formats. Each takes pixels as (T, P, Z, C, Y, X), of 0.5 µm."""

import struct

import numpy as np

NAMES = ("DAPI", "GFP")


def czi(path, pixels, **options):
    from pylibCZIrw.czi import create_czi

    with create_czi(str(path), **options) as file:
        for t, p, z, c in np.ndindex(pixels.shape[:4]):
            file.write(pixels[t, p, z, c], (1000 * p - 7, 5), {"T": t, "Z": z, "C": c}, scene=p)
        scales = {"scale_x": 5e-7, "scale_y": 5e-7, "scale_z": 2e-6}
        file.write_metadata(channel_names=dict(enumerate(NAMES)), **scales)
    return path


def zarr(path, pixels, version=3):
    """A plate with a well for each position."""
    import zarr

    def describe(group, **about):
        group.attrs.update({"ome": about} if version == 3 else about)

    root = zarr.open_group(path, mode="w", zarr_format=version)
    wells = [f"A/{p + 1}" for p in range(pixels.shape[1])]
    describe(root, plate={"wells": [{"path": well} for well in wells]})
    axes = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    level = {"path": "0", "coordinateTransformations": [{"scale": [1, 1, 2, 0.25, 0.25]}]}
    whole = [{"type": "scale", "scale": [1, 1, 1, 2, 2]}]
    for p, name in enumerate(wells):
        well = root.create_group(name)
        describe(well, well={"images": [{"path": "f1"}]})
        image = well.create_group("f1")
        pyramid = {"axes": axes, "datasets": [level], "coordinateTransformations": whole}
        channels = [{"label": name} for name in NAMES]
        describe(image, multiscales=[pyramid], omero={"channels": channels})
        image.create_array("0", data=pixels[:, p].swapaxes(1, 2), chunks=(1, 1, 1, 512, 512))
    return path


def dm(path, pixels):
    """All planes as one stack over depth, after a thumbnail."""
    from nionswift_plugin.DM_IO.parse_dm3 import DataChunkWriter, dm_write_header

    def image(values, kind):
        steps = [{"Origin": 0.0, "Scale": 0.5, "Units": "µm"}] * values.ndim
        data = {"Calibrations": {"Dimension": steps}, "Data": DataChunkWriter(values)}
        return {"ImageData": data | {"DataType": kind, "Dimensions": [*values.shape[::-1]]}}

    images = [image(np.zeros((9, 9), "i4"), 23)]
    images += [image(pixels.reshape(-1, *pixels.shape[-2:]), 10)]
    with path.open("wb") as file:
        tags = {"ImageList": images, "Thumbnails": [{"ImageIndex": 0}]}
        dm_write_header(file, int(path.suffix[-1]), tags)
    return path


def lif(path, pixels):
    """A series for each position. No library writes this format."""

    def block(body):
        return struct.pack("<II", 0x70, len(body)) + body

    def text(words):
        return struct.pack("<BI", 0x2A, len(words)) + words.encode("utf-16-le")

    elements, blocks = "", b""
    for p in range(pixels.shape[1]):
        series = np.ascontiguousarray(pixels[:, p])
        channels = "".join(
            f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" Min="0" Max="1" '
            f'NameOfMeasuredQuantity="" Unit="" LUTName="Gray" IsLUTInverted="0" BitInc="0" '
            f'BytesInc="{c * series.strides[2]}"><ChannelProperty><Key>DyeName</Key>'
            f"<Value>Leica/{NAMES[c]}</Value></ChannelProperty></ChannelDescription>"
            for c in range(series.shape[2])
        )
        dimensions = "".join(
            f'<DimensionDescription DimID="{code}" NumberOfElements="{n}" Origin="0" Unit="m" '
            f'Length="{5e-7 * (n - 1)}" BitInc="0" BytesInc="{stride}"/>'
            for code, n, stride in zip("43c21", series.shape, series.strides, strict=True)
            if code != "c"
        )
        elements += (
            f'<Element Name="Well {p + 1}"><Data><Image><ImageDescription><Channels>{channels}'
            f"</Channels><Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
            f'<Memory Size="{series.nbytes}" MemoryBlockID="M{p}"/></Element>'
        )
        blocks += block(struct.pack("<BQ", 0x2A, series.nbytes) + text(f"M{p}")) + series.tobytes()
    project = f'<Element Name="project"><Children>{elements}</Children></Element>'
    header = f'<LMSDataContainerHeader Version="2">{project}</LMSDataContainerHeader>'
    path.write_bytes(block(text(header)) + blocks)
    return path


def nd2(path, pixels, frames=None, colour=False):
    """Only the first `frames`, as from a run that was stopped. The maker's writer is no package."""
    times, places, depths, channels, height, width = pixels.shape
    planes = np.moveaxis(pixels, 3, -1).reshape(-1, height, width, channels)[:frames]
    size = {"uiWidth": width, "uiHeight": height, "uiWidthBytes": planes[0, 0].nbytes}
    depth = {"uiComp": channels, "uiBpcInMemory": 16, "uiBpcSignificant": 16}
    probe = {"pFluorescentProbe": {"m_sName": "dye"}}
    names = {f"a{c}": {"sDescription": NAMES[c]} | probe for c in range(1 if colour else channels)}
    picture = {"sPicturePlanes": {"uiCount": len(names), "sPlaneNew": names}}
    loops = {}
    for kind, about in [
        (4, {"uiCount": depths, "dZStep": 1.0}),
        (2, {"Points": {f"i{p}": {"dPosX": float(p)} for p in range(places)}}),
        (1, {"uiCount": times, "dStart": 0.0, "dPeriod": 1.0, "dDuration": 1.0}),
    ]:
        inner = {"ppNextLevelEx": {"i0": loops}} if loops else {}
        loops = {"eType": kind, "uLoopPars": about} | inner
    attributes = size | depth | {"uiSequenceCount": len(planes)}
    chunks = {
        "ImageAttributesLV!": _tagged("SLxImageAttributes", attributes),
        "ImageMetadataLV!": _tagged("SLxExperiment", loops),
        "ImageMetadataSeqLV|0!": _tagged(
            "SLxPictureMetadata", picture | {"bCalibrated": 1, "dCalibration": 0.5}
        ),
    } | {f"ImageDataSeq|{k}!": bytes(8) + plane.tobytes() for k, plane in enumerate(planes)}

    def chunk(name, data, room=4072):
        return struct.pack(f"<IIQ{room}s", 0x0ABECEDA, room, len(data), name.encode()) + data

    with path.open("wb") as file:
        file.write(chunk("ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0"), 32))
        index = b""
        for name, data in chunks.items():
            index += name.encode() + struct.pack("<QQ", file.tell(), len(data))
            file.write(chunk(name, data))
        index += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", file.tell())
        file.write(chunk("ND2 FILEMAP SIGNATURE NAME 0001!", index))
    return path


def _tagged(name, value):
    kind = {int: 2, float: 6, str: 8, dict: 11}[type(value)]
    head = bytes([kind, len(name) + 1]) + f"{name}\0".encode("utf-16-le")
    if isinstance(value, dict):
        body = b"".join(_tagged(*entry) for entry in value.items())
        counts = struct.pack("<IQ", len(value), len(head) + 12 + len(body))
        return head + counts + body + bytes(8 * len(value))
    if isinstance(value, str):
        return head + f"{value}\0".encode("utf-16-le")
    return head + struct.pack("<i" if kind == 2 else "<d", value)
