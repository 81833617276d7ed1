// Looks keys up in a sorted array, and stops early on a match.
// @launch 200003
// @ascending int 262144 1 8
// @read int 200003 0 1048576
// @write int 200003
// @value int 262144
kernel void run(global const int *sorted, global const int *keys, global int *found, int count) {
    int key = keys[get_global_id(0)], low = 0, high = count - 1, at = -1;
    while (low <= high) {
        int middle = (low + high) / 2;
        if (sorted[middle] == key) {
            at = middle;
            break;
        }
        if (sorted[middle] < key) low = middle + 1;
        else high = middle - 1;
    }
    found[get_global_id(0)] = at;
}
