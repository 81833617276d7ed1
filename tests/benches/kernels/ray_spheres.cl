// The nearest hit of each ray among spheres, with float3 geometry and structs.
// @launch 512 384 by 8 8
// @tolerance 0.001 0.001
// @read float 256 -1 1
// @write float 196608
// @value int 64
typedef struct { float3 origin, direction; } Ray;
bool hits(const Ray *ray, float4 sphere, float *distance) {
    float3 to = sphere.xyz - ray->origin;
    float along = dot(to, ray->direction), inside = 0.02f * fabs(sphere.w) - dot(to, to) + along * along;
    if (inside < 0) return false;
    *distance = along - sqrt(inside);
    return true;
}
kernel void run(global const float4 *spheres, global float *out, int count) {
    int x = get_global_id(0), y = get_global_id(1);
    Ray ray = {(float3)(0, 0, -3), normalize((float3)(x - 256, y - 192, 600))};
    float nearest = 10, distance;
    for (int i = 0; i < count; i++)
        if (hits(&ray, spheres[i], &distance) && distance < nearest) nearest = distance;
    out[y * 512 + x] = nearest;
}
