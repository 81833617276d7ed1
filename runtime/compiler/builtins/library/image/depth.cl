// Reads and writes of depth images, whose one channel is the red of a colour.

@ C=int,float
float read_imagef(read_only image2d_depth_t image, sampler_t sampler, $C2 at) {
    return __sample_float((constant int *)image, (uint)sampler, 0, at).x;
}

float read_imagef(read_only image2d_array_depth_t image, sampler_t sampler, $C4 at) {
    return __sample_float((constant int *)image, (uint)sampler, __layer((constant int *)image, at.z), at.xy).x;
}

@ A=read_only,read_write
float read_imagef($A image2d_depth_t image, int2 at) { return __sample_float((constant int *)image, 0u, 0, at).x; }

float read_imagef($A image2d_array_depth_t image, int4 at) {
    return __sample_float((constant int *)image, 0u, __layer((constant int *)image, at.z), at.xy).x;
}

@ A=write_only,read_write
void write_imagef($A image2d_depth_t image, int2 at, float depth) { __write((constant int *)image, at, (float4)depth); }

void write_imagef($A image2d_array_depth_t image, int4 at, float depth) {
    __write((constant int *)image, at.xyz, (float4)depth);
}
