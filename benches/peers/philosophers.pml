/* models/philosophers.toml for Spin. Each transition of the net is one d_step, so the two have the
 * same states and edges. Give the number of seats as `spin -DN=12`. */

mtype = { think, has_left, has_right, eat };

mtype seat[N] = think;
bool fork[N] = true;

#define SEAT seat[_pid]
#define LEFT fork[_pid]
#define RIGHT fork[(_pid + 1) % N]
#define PICK_UP(from, which, to) d_step { SEAT == from && which -> which = false; SEAT = to }

active [N] proctype philosopher() {
    do
    :: PICK_UP(think, LEFT, has_left)
    :: PICK_UP(think, RIGHT, has_right)
    :: PICK_UP(has_left, RIGHT, eat)
    :: PICK_UP(has_right, LEFT, eat)
    :: d_step { SEAT == eat -> LEFT = true; RIGHT = true; SEAT = think }
    od
}
