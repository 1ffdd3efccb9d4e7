import numpy as np
from std_msgs.msg import Header

from physeval_ros import messages
from physeval_ros.bag import Bag
from physeval_ros.bench_client import dropped_frames


def test_a_frame_is_dropped_if_the_client_or_the_bag_lacks_any_of_it(tmp_path):
    bag, images = Bag(tmp_path, {}, print), {"/colour": np.zeros((4, 4, 3), np.uint8), "/depth": np.ones((4, 4), "u2")}
    for stamp_ns in 1, 2, 3, 4, 6, 7, 8:
        header = Header(stamp=messages.stamp(stamp_ns))
        bag.write_views({t: (i, header) for t, i in images.items() if (t, stamp_ns) != ("/depth", 6)}, stamp_ns)
    bag.close()
    assert dropped_frames([2, 3, 4], bag.path) == 0
    # 3 never arrived, 5 was not recorded, and 6 only in part.
    assert dropped_frames([2, 4, 5, 6, 7], bag.path) == 3
