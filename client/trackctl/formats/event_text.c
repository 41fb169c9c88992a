#include "client/trackctl/formats/event_text.h"

#include <math.h>

static void write_module_cells(text_buffer *text, int volume_id, int layer_id, int module_id)
{
    text_integer_cell(text, volume_id);
    text_integer_cell(text, layer_id);
    text_integer_cell(text, module_id);
}

void write_hits(text_buffer *text, const td_labelled_event *event)
{
    const td_hit_columns *hits = &event->hits;
    text_add_string(text, "hit_id,x,y,z,volume_id,layer_id,module_id\n");
    for (int64_t i = 0; i < hits->count; i++) {
        text_integer_cell(text, event->hit_id[i]);
        text_float_cells(text, (float[]){hits->x[i], hits->y[i], hits->z[i]}, 3, FLOAT_DIGITS);
        write_module_cells(text, hits->volume_id[i], hits->layer_id[i], event->module_id[i]);
        text_end_row(text);
    }
}

void write_truth(text_buffer *text, const td_labelled_event *event)
{
    int64_t real_hits = 0;
    for (int64_t i = 0; i < event->hits.count; i++)
        real_hits += event->particle_id[i] != 0;
    text_add_string(text, "hit_id,particle_id,tx,ty,tz,tpx,tpy,tpz,weight\n");
    for (int64_t i = 0; i < event->hits.count; i++) {
        text_integer_cell(text, event->hit_id[i]);
        text_unsigned_cell(text, event->particle_id[i]);
        text_float_cells(text, event->true_hits[i].position, 3, FLOAT_DIGITS);
        text_float_cells(text, event->true_hits[i].momentum, 3, BRIEF_DIGITS);
        text_real_cell(text, event->particle_id[i] ? 1 / (double)real_hits : 0, BRIEF_DIGITS);
        text_end_row(text);
    }
}

void write_particles(text_buffer *text, const td_labelled_event *event)
{
    text_add_string(text, "particle_id,vx,vy,vz,px,py,pz,q,nhits\n");
    for (int64_t i = 0; i < event->particle_count; i++) {
        const td_particle *particle = &event->particles[i];
        const double pt = particle->pt;
        text_unsigned_cell(text, particle->id);
        for (int axis = 0; axis < 3; axis++)
            text_real_cell(text, particle->vertex[axis], FLOAT_DIGITS);
        text_real_cell(text, pt * cos(particle->phi), FLOAT_DIGITS);
        text_real_cell(text, pt * sin(particle->phi), FLOAT_DIGITS);
        text_real_cell(text, pt * sinh(particle->eta), FLOAT_DIGITS);
        text_integer_cell(text, particle->charge);
        text_integer_cell(text, particle->hit_count);
        text_end_row(text);
    }
}

void write_cells(text_buffer *text, const td_cells *cells)
{
    text_add_string(text, "hit_id,ch0,ch1,value,volume_id,layer_id,module_id\n");
    for (int64_t i = 0; i < cells->count; i++) {
        text_integer_cell(text, cells->hit_id[i]);
        text_integer_cell(text, cells->row[i]);
        text_integer_cell(text, cells->column[i]);
        text_real_cell(text, cells->charge[i], BRIEF_DIGITS);
        write_module_cells(text, cells->volume_id[i], cells->layer_id[i], cells->module_id[i]);
        text_end_row(text);
    }
}

void write_modules(text_buffer *text, const td_detector *detector, const td_module_table *table)
{
    text_add_string(
        text, "volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_xv,rot_xw,rot_yu,rot_yv,rot_yw,rot_zu,"
              "rot_zv,rot_zw,module_t,module_minhu,module_maxhu,module_hv,pitch_u,pitch_v,partner_id\n");
    for (const td_sensor_module *module = table->modules; module < table->modules + table->count; module++) {
        const td_detector_layer *layer = &detector->layers[module->layer];
        write_module_cells(text, layer->volume_id, layer->layer_id, module->id);
        for (int i = 0; i < 3; i++)
            text_real_cell(text, module->centre[i], FLOAT_DIGITS);
        for (int i = 0; i < 9; i++)
            text_real_cell(text, module->axes[i % 3][i / 3], FLOAT_DIGITS);
        text_real_cell(text, module->thickness, BRIEF_DIGITS);
        const double sizes[] = {module->half_widths[0], module->half_widths[1], module->half_length,
                                module->pitch[0], module->pitch[1]};
        for (size_t i = 0; i < TD_COUNT(sizes); i++)
            text_real_cell(text, sizes[i], FLOAT_DIGITS);
        text_integer_cell(text, module->partner_id);
        text_end_row(text);
    }
}
