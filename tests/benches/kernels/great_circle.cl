// Distances on a sphere: sine, cosine and arc tangent.
// @launch 500009
// @read float 1000018 -1.5 1.5
// @write float 500009
// @value float 0.7
// @value float -0.1
kernel void run(global const float2 *places, global float *out, float latitude, float longitude) {
    float2 place = places[get_global_id(0)];
    float north = sin((place.x - latitude) / 2), east = sin((place.y - longitude) / 2);
    float chord = north * north + cos(place.x) * cos(latitude) * east * east;
    out[get_global_id(0)] = 12742 * atan2(sqrt(chord), sqrt(1 - chord));
}
