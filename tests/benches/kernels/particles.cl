// Moves an array of structs, with bounces off a floor.
// @launch 400000
// @read float 3200000 -1 1
// @write float 3200000
// @value float 0.1
typedef struct { float x, y, z; } Triple;
typedef struct { Triple position, velocity; float mass, age; } Particle;
Triple advance(Triple from, Triple rate, float time) {
    return (Triple){from.x + rate.x * time, from.y + rate.y * time, from.z + rate.z * time};
}
kernel void run(global const Particle *in, global Particle *out, float time) {
    Particle p = in[get_global_id(0)];
    if (p.position.y < 0 && p.velocity.y < 0) p.velocity.y *= -0.9f;
    p.velocity = advance(p.velocity, (Triple){0, -9.8f, p.mass}, time);
    p.position = advance(p.position, p.velocity, time);
    p.age += time;
    out[get_global_id(0)] = p;
}
