// The star-density integral that sky.py defines. It follows arithmetic.cl, and needs STREAMS.

// The background, then each stream.
#define COMPONENTS (1 + STREAMS)

typedef struct {
    double x, y, z, solid_angle;
} Direction;

typedef struct {
    double distance, weight;
} Point;

typedef struct {
    double centre[3], axis[3];
    double falloff; // -1 / (2 sigma^2)
} Stream;

// Kahan's compensated sum: `excess` is what rounding has added to `value` so far.
typedef struct {
    double value, excess;
} Sum;

static Sum plus(Sum sum, double term) {
    const double corrected = term - sum.excess;
    const double value = sum.value + corrected;
    return (Sum){value, (value - sum.value) - corrected};
}

static double stream_density(constant Stream *stream, double x, double y, double z) {
    x -= stream->centre[0];
    y -= stream->centre[1];
    z -= stream->centre[2];
    const double along = x * stream->axis[0] + y * stream->axis[1] + z * stream->axis[2];
    x -= along * stream->axis[0];
    y -= along * stream->axis[1];
    z -= along * stream->axis[2];
    return exponential((x * x + y * y + z * z) * stream->falloff);
}

// One work item for each direction (dimension 0) of each copy of the sky (dimension 1).
kernel void integrate_directions(global double *integrals, global const Direction *directions,
                                 constant double *bin_volumes, constant Point *points,
                                 constant Stream *streams, uint bins, uint points_per_bin,
                                 double sun_distance, double z_weight, double core_radius) {
    const Direction direction = directions[get_global_id(0)];
    Sum sums[COMPONENTS] = {{0.0, 0.0}};

    for (uint bin = 0; bin < bins; bin++) {
        double densities[COMPONENTS] = {0.0};
        for (uint j = 0; j < points_per_bin; j++) {
            const Point point = points[bin * points_per_bin + j];
            const double x = point.distance * direction.x - sun_distance;
            const double y = point.distance * direction.y;
            const double z = point.distance * direction.z;
            const double g = root(x * x + y * y + z * z * z_weight);
            const double outer = g + core_radius;
            densities[0] += quotient(point.weight, g * outer * outer * outer);
#pragma unroll
            for (int s = 0; s < STREAMS; s++)
                densities[1 + s] += point.weight * stream_density(streams + s, x, y, z);
        }
        const double volume = direction.solid_angle * bin_volumes[bin];
#pragma unroll
        for (int c = 0; c < COMPONENTS; c++)
            sums[c] = plus(sums[c], volume * densities[c]);
    }

#pragma unroll
    for (int c = 0; c < COMPONENTS; c++)
        integrals[(get_global_id(1) * COMPONENTS + c) * get_global_size(0) + get_global_id(0)] =
            sums[c].value;
}

// One work item for each row of `terms`.
kernel void add_rows(global double *totals, global const double *terms, uint row_length) {
    Sum sum = {0.0, 0.0};
    for (uint i = 0; i < row_length; i++)
        sum = plus(sum, terms[get_global_id(0) * row_length + i]);
    totals[get_global_id(0)] = sum.value;
}
