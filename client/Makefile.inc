include_HEADERS = client/trackd.h
