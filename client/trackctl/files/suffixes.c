#include "client/trackctl/files/suffixes.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "client/trackctl/base/names.h"

static const char *const known[] = {
    /* Tables and tensors. */
    ".arrow", ".avro", ".bin", ".cbor", ".csv", ".db", ".duckdb", ".edm4hep", ".feather", ".fits", ".h5",
    ".hdf", ".hdf5", ".hepmc", ".hepmc3", ".ipc", ".lcio", ".mat", ".msgpack", ".nc", ".npy", ".npz", ".ods",
    ".orc", ".parq", ".parquet", ".pb", ".pickle", ".pkl", ".pq", ".rds", ".root", ".safetensors", ".slcio",
    ".sqlite", ".sqlite3", ".tfrecord", ".tsv", ".xls", ".xlsm", ".xlsx", ".zarr",
    /* Networks and settings. */
    ".ckpt", ".json", ".jsonl", ".ndjson", ".onnx", ".pbtxt", ".pt", ".pth", ".pyg", ".toml", ".xml", ".yaml",
    ".yml",
    /* Pictures and documents. */
    ".bmp", ".doc", ".docx", ".eps", ".gif", ".htm", ".html", ".jpeg", ".jpg", ".obj", ".pdf", ".ply", ".png",
    ".ps", ".svg", ".tif", ".tiff", ".vtk", ".webp",
    /* Archives. */
    ".7z", ".br", ".bz2", ".gz", ".gzip", ".lz", ".lz4", ".lzma", ".rar", ".tar", ".tgz", ".xz", ".zip",
    ".zst", ".zstd"};

static td_code check_name(const char *path, const char *own, td_error *error)
{
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s", basename(path));
    if (own && has_suffix(name, ".gz"))
        *strrchr(name, '.') = '\0';
    for (size_t i = 0; i < TD_COUNT(known); i++) {
        if (!has_suffix(name, known[i]) || (own && strcmp(own, known[i]) == 0))
            continue;
        if (!own)
            return td_fail(error, TD_INVALID_ARGUMENT, "%s: this writes a folder, and no %s file", path,
                           known[i]);
        return td_fail(error, TD_INVALID_ARGUMENT, "%s: this cannot write %s, only %s or %s.gz%s", path,
                       known[i], own, own, strcmp(own, ".csv") == 0 ? " (CSV)" : "");
    }
    return TD_OK;
}

td_code check_suffix(const char *path, const char *own, td_error *error)
{
    struct stat old;
    if (!path || strcmp(path, "/dev/stdout") == 0 || (stat(path, &old) == 0 && !S_ISREG(old.st_mode)))
        return TD_OK;
    TD_TRY(check_name(path, own, error));
    char target[PATH_MAX];
    return realpath(path, target) ? check_name(target, own, error) : TD_OK;
}
