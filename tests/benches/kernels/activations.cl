// Functions from neural networks: tanh, pow, log1p and exp.
// @launch 524288
// @read float 524288 -4 4
// @write float 524288
kernel void run(global const float *in, global float *out) {
    float x = in[get_global_id(0)];
    float gelu = 0.5f * x * (1 + tanh(0.7978846f * (x + 0.044715f * x * x * x)));
    out[get_global_id(0)] = gelu + log1p(exp(x)) + pow(fabs(x) + 1, -0.75f);
}
