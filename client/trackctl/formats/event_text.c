#include "client/trackctl/formats/event_text.h"

#include <math.h>

#include "client/trackctl/formats/csv.h"

static void write_module_ids(td_buffer *text, int volume_id, int layer_id, int module_id)
{
    csv_add_integer(text, volume_id);
    csv_add_integer(text, layer_id);
    csv_add_integer(text, module_id);
}

void write_hits(td_buffer *text, const td_labelled_event *event)
{
    const td_hit_columns *hits = &event->hits;
    td_buffer_print(text, "hit_id,x,y,z,volume_id,layer_id,module_id\n");
    for (int64_t i = 0; i < hits->count; i++) {
        csv_add_integer(text, event->hit_id[i]);
        csv_add_floats(text, (float[]){hits->x[i], hits->y[i], hits->z[i]}, 3, FLOAT_DIGITS);
        write_module_ids(text, hits->volume_id[i], hits->layer_id[i], event->module_id[i]);
        csv_end_row(text);
    }
}

void write_truth(td_buffer *text, const td_labelled_event *event)
{
    int64_t real_hits = 0;
    for (int64_t i = 0; i < event->hits.count; i++)
        real_hits += event->particle_id[i] != 0;
    td_buffer_print(text, "hit_id,particle_id,tx,ty,tz,tpx,tpy,tpz,weight\n");
    for (int64_t i = 0; i < event->hits.count; i++) {
        csv_add_integer(text, event->hit_id[i]);
        csv_add_unsigned(text, event->particle_id[i]);
        csv_add_floats(text, event->true_hits[i].position, 3, FLOAT_DIGITS);
        csv_add_floats(text, event->true_hits[i].momentum, 3, BRIEF_DIGITS);
        csv_add_real(text, event->particle_id[i] ? 1 / (double)real_hits : 0, BRIEF_DIGITS);
        csv_end_row(text);
    }
}

void write_particles(td_buffer *text, const td_labelled_event *event)
{
    td_buffer_print(text, "particle_id,vx,vy,vz,px,py,pz,q,nhits\n");
    for (int64_t i = 0; i < event->particle_count; i++) {
        const td_particle *particle = &event->particles[i];
        const double pt = particle->pt;
        csv_add_unsigned(text, particle->id);
        for (int axis = 0; axis < 3; axis++)
            csv_add_real(text, particle->vertex[axis], FLOAT_DIGITS);
        csv_add_real(text, pt * cos(particle->phi), FLOAT_DIGITS);
        csv_add_real(text, pt * sin(particle->phi), FLOAT_DIGITS);
        csv_add_real(text, pt * sinh(particle->eta), FLOAT_DIGITS);
        csv_add_integer(text, particle->charge);
        csv_add_integer(text, particle->hit_count);
        csv_end_row(text);
    }
}

void write_cells(td_buffer *text, const td_cells *cells)
{
    td_buffer_print(text, "hit_id,ch0,ch1,value,volume_id,layer_id,module_id\n");
    for (int64_t i = 0; i < cells->count; i++) {
        csv_add_integer(text, cells->hit_id[i]);
        csv_add_integer(text, cells->row[i]);
        csv_add_integer(text, cells->column[i]);
        csv_add_real(text, cells->charge[i], BRIEF_DIGITS);
        write_module_ids(text, cells->volume_id[i], cells->layer_id[i], cells->module_id[i]);
        csv_end_row(text);
    }
}

void write_modules(td_buffer *text, const td_detector *detector, const td_module_table *table)
{
    td_buffer_print(
        text, "volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_xv,rot_xw,rot_yu,rot_yv,rot_yw,rot_zu,"
              "rot_zv,rot_zw,module_t,module_minhu,module_maxhu,module_hv,pitch_u,pitch_v,partner_id\n");
    for (const td_sensor_module *module = table->modules; module < table->modules + table->count; module++) {
        const td_detector_layer *layer = &detector->layers[module->layer];
        write_module_ids(text, layer->volume_id, layer->layer_id, module->id);
        for (int i = 0; i < 3; i++)
            csv_add_real(text, module->centre[i], FLOAT_DIGITS);
        for (int i = 0; i < 9; i++)
            csv_add_real(text, module->axes[i % 3][i / 3], FLOAT_DIGITS);
        csv_add_real(text, module->thickness, BRIEF_DIGITS);
        const double sizes[] = {module->half_widths[0], module->half_widths[1], module->half_length,
                                module->pitch[0], module->pitch[1]};
        for (size_t i = 0; i < TD_COUNT(sizes); i++)
            csv_add_real(text, sizes[i], FLOAT_DIGITS);
        csv_add_integer(text, module->partner_id);
        csv_end_row(text);
    }
}
