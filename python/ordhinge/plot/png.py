"""Save a figure as PNG, in about half the time of `savefig`.

`savefig` draws an arranged figure twice, and Pillow tries four filters on every row of pixels. Flat
colours compress as well with none.
"""

import struct
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from zlib_ng import zlib_ng


def write_png(figure: Figure, path: Path, dpi: int) -> None:
    figure.set_dpi(dpi)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())
    height, width, _ = pixels.shape
    packer, per_metre = zlib_ng.compressobj(3), round(dpi / 0.0254)
    rows = [packer.compress(b"\0" + row.tobytes()) for row in pixels]  # 0 names the filter
    chunks = (
        b"IHDR" + struct.pack(">2I5B", width, height, 8, 6, 0, 0, 0),  # 8 bits each of RGBA
        b"pHYs" + struct.pack(">2IB", per_metre, per_metre, 1),
        b"".join([b"IDAT", *rows, packer.flush()]),
        b"IEND",
    )
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for chunk in chunks:
            size, check = (n.to_bytes(4, "big") for n in (len(chunk) - 4, zlib_ng.crc32(chunk)))
            file.write(size + chunk + check)
