"""Converts HDR frames (ITU-R BT.2100) to SDR with FFmpeg's filters.

The `scale` filter can do this alone, but takes seconds to build its table, and darkens faces.
"""

import av
from av.filter import Graph

# FFmpeg expressions for the luminance in cd/m² of the signal ld(0), by transfer characteristic (ITU-T H.273).
_LUMINANCE_BY_TRANSFER = {
    16: "(st(0,pow(ld(0),1/78.84375));10000*pow(max(ld(0)-0.8359375,0)/(18.8515625-18.6875*ld(0)),6.27739))",  # PQ
    18: "1000*pow(if(lt(ld(0),0.5),ld(0)*ld(0)/3,(exp((ld(0)-0.55991073)/0.17883277)+0.28466892)/12),1.2)",  # HLG
}
_REFERENCE_WHITE_NITS = 203
# Light up to half of the reference white, which includes skin, is kept. Brighter light approaches white.
_TONE_CURVE = "if(lt(ld(1),0.5),ld(1),1-0.25/ld(1))"
_BT709_PRIMARIES = 1
_BT2020_TO_BT709 = "rr=1.6605:rg=-0.5876:rb=-0.0728:gr=-0.1246:gg=1.1329:gb=-0.0083:br=-0.0182:bg=-0.1006:bb=1.1187"


def is_hdr(frame: av.VideoFrame) -> bool:
    """Return whether `frame` has the PQ or the HLG transfer function."""
    return frame.color_trc in _LUMINANCE_BY_TRANSFER


class ToneMapper:
    """Keeps one filter graph for as long as the frames have the same properties."""

    def __init__(self) -> None:
        self._key: tuple[str, int, int] | None = None

    def convert_to_sdr(self, frame: av.VideoFrame) -> av.VideoFrame:
        """Return the HDR `frame` as 8-bit BGR with BT.709's primaries and gamma."""
        input_options = (
            f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1"
            f":colorspace={frame.colorspace}:range={frame.color_range}"
        )
        if (key := (input_options, frame.color_trc, frame.color_primaries)) != self._key:
            self._key, self._graph = key, _build_graph(*key)
        self._graph.vpush(frame)
        return self._graph.vpull()


def _build_graph(input_options: str, transfer: int, primaries: int) -> Graph:
    light = f"st(0,clipval/maxval);st(1,{_LUMINANCE_BY_TRANSFER[transfer]}/{_REFERENCE_WHITE_NITS})"
    curve = f"{light};maxval*pow({_TONE_CURVE},1/2.4)"
    graph = Graph()
    graph.link_nodes(
        graph.add("buffer", input_options),
        graph.add("format", "gbrp10"),
        graph.add("lutrgb", r=curve, g=curve, b=curve),
        # Applied after the gamma, the matrix is exact near gray, and saves two passes.
        graph.add("null") if primaries == _BT709_PRIMARIES else graph.add("colorchannelmixer", _BT2020_TO_BT709),
        graph.add("format", "bgr24"),
        graph.add("buffersink"),
    ).configure()
    return graph
