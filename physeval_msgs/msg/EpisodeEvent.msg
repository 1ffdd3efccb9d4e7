# How an episode ended. One is published at each reset, and one when the node stops.

# The stamp of the episode's last frame.
std_msgs/Header header

# Counted from 0 since the node began.
uint32 episode
string start
uint32 seed
string task
string instruction

# The frames after the first.
uint64 steps

# False when the episode has no task with a goal. Success and score then mean nothing.
bool judged
bool success
# From 0 to 100.
float64 score
string reason

# False when the world did not keep up with the policy, or an error or the guard broke the episode off.
# Do not count such an episode.
bool valid
string invalid_reason
# Seconds of the policy's commands for which the world had no time.
float64 compressed_s
# The share of its commands that the policy sent with only a stale frame to go by.
float64 stale_share

# Its bag, which is closed by now. Empty when the node does not record.
string bag
# Why the bag is incomplete. Empty when it is whole.
string bag_problem
