# Joint targets at even intervals.

# A stamp in the future says when the chunk begins. With any other, it begins on arrival.
std_msgs/Header header

# Any of the robot's joints, in any order. The others go on as they were.
string[] joint_names

# Seconds from one row to the next. The first row is due one period after the chunk begins.
float64 period_s

# Row-major, one row a step: radians, or metres for sliding joints and gripper openings.
float64[] positions
