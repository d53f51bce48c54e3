/* Writes the source of a map's specialised kernel, and launches that or the general one. */
#include "ops/map/map.h"

#include "core/error.h"
#include "device/jit.h"
#include "scheduler/graph/runtime.h"

#include <stdlib.h>

/* The build generates it. */
extern const jit_header embedded_headers[];

static void write_form(FILE *source, const map_form *form) {
    fprintf(source, "constexpr map_form form = {%d, %d, %u, %d, %d, %d, %d, {\n",
            form->operand_count, form->depth, form->tile_axes, form->pack, form->batch,
            form->batch_axis, form->has_wide_offsets);
    for (const map_operand_form *o = form->operands; o < form->operands + form->operand_count;
         o++) {
        fprintf(source, "    {map_access(%d), %d, %d, %d, %d, %d, %d, %d, %d, {", o->access,
                o->twin, o->size, o->item_size, o->alignment, o->depth, o->run_depth, o->granule,
                o->has_edges);
        for (int i = 0; i < o->depth; i++)
            fprintf(source, "%d,", o->axes[i]);
        fputs("}},\n", source);
    }
    fputs("}};\n", source);
}

/* The caller frees the text. NULL without memory. */
static char *write_source(const gpu_map *map, const map_form *form) {
    char *text;
    size_t size;
    FILE *source = open_memstream(&text, &size);
    if (!source)
        return NULL;
    fprintf(
        source,
        "#define MAP_AXES %d\n"
        "#define MAP_OPERANDS %d\n"
        "#include \"ops/map/layout.h\"\n"
        "#include \"%s\"\n"
        "typedef %s map_params;\n"
        "ELEMENT_FUNCTION void map_element(const map_params &params, any_element *elements) {\n",
        form->depth, form->operand_count, map->function->header, map->function->params_type);
    map->function->write_statements(source, map);
    fputs("}\n", source);
    write_form(source, form);
    fputs("#include \"ops/map/tile.cuh\"\n", source);
    bool is_whole = !ferror(source);
    if (fclose(source) == 0 && is_whole)
        return text;
    free(text);
    return NULL;
}

static char *append(char *to, const void *from, const void *end) {
    const int64_t bytes = round_up((const char *)end - (const char *)from, sizeof(int64_t));
    return (char *)memmove(to, from, (size_t)bytes) + bytes;
}

/* Closes the gaps that unused operands leave. A launch takes longer the more it passes, and before
 * CUDA 12.1 cannot pass over 4 KiB. */
static void cut_down(map_layout *layout, const map_form *form) {
    const int count = form->operand_count;
    char *next = append((char *)&layout->operands[count], &layout->leftover, layout->axes);
    for (const map_axis *axis = layout->axes; axis < layout->axes + form->depth; axis++) {
        next = append(next, axis, &axis->stride[count]);
        next = append(next, &axis->tiles, &axis->shared_stride[count]);
    }
}

cleave_status map_launch(const cleave_call *call, const gpu_map *map) {
    const device *gpu = &call->runtime->machine.devices[call->device];
    if (map->count == 0 || !jit_is_wanted(gpu, map->count))
        return map->function->launch_general(call, map);
    map_plan plan;
    map_plan_make(&plan, &map->nest, map->operands);
    char *text = write_source(map, &plan.form);
    if (!text)
        return out_of_memory();
    const jit_kernel *kernel;
    cleave_status status =
        jit_find(gpu, &(jit_source){text, "map_tiles", embedded_headers}, &kernel);
    free(text);
    CLEAVE_TRY(status);
    if (!kernel)
        return map->function->launch_general(call, map);
    cut_down(&plan.layout, &plan.form);
    return jit_launch(gpu, kernel, (jit_grid){plan.blocks, MAP_THREADS, plan.shared_bytes},
                      call->stream, (void *[]){&plan.layout, (void *)map->params});
}
