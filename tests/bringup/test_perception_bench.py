"""The projection against the plain NumPy that the benchmark times it against."""

from hypothesis import given, settings
from hypothesis import strategies as st
from tabletop_scenes import RED, Sheet, view

from rl_bringup.benchmarks.perception import equal_output, measure
from rl_core.perception import MapGrid


@settings(max_examples=10)
@given(
    pitch=st.floats(0.01, 0.5),
    z=st.floats(0.001, 0.5),
    pixels=st.sampled_from([97, 320]),
    size=st.sampled_from([33, 128]),
    hole=st.sampled_from([0.0, -1.0, float("nan")]),
)
def test_the_projection_equals_numpy_in_every_cell_and_sample(pitch, z, pixels, size, hole):
    sheets = [Sheet(), Sheet(0.2, 0.3, z, RED)]
    position = (0.0123, -0.4, 2)
    frame = view(
        sheets, depth_noise=0.002, color_noise=5, pitch=pitch, position=position, pixels=pixels
    )
    frame.depth[::7, ::3] = hole
    assert equal_output(frame, MapGrid(size=size, cell=1.28 / size))


def test_the_benchmark_gives_a_ratio_of_its_own_times():
    result = measure(1)
    times = result["median_cpu_ms_per_frame"]
    assert result["ratios"]["numpy"] == times["numpy"] / times["ours"]
