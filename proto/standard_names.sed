# Turns trackd.proto into the schema that reflection gives, which has the standard's own names for what a
# person types and reads. So commands from KServe's and Triton's manuals work as they are.
/^message \(Parameter\|Property\|TextEntry\) /,/^}/d
s/repeated Parameter /map<string, Value> /
s/repeated \(Property\|TextEntry\) /map<string, string> /

s/ flag = / bool_param = /
s/ integer = / int64_param = /
s/ text = / string_param = /
s/ real = / double_param = /
s/ natural = / uint64_param = /

s/ bools = / bool_contents = /
s/ \(u\?\)int32s = / \1int_contents = /
s/ \(u\?\)int64s = / \1int64_contents = /
s/ floats = / fp32_contents = /
s/ doubles = / fp64_contents = /

s/\<InferRequest\>/ModelInferRequest/
s/\<InferReply\>/ModelInferResponse/
s/\<StreamReply\>/ModelStreamInferResponse/
/rpc ServerLive/s/Flag/Liveness/
s/\<Flag\>/Readiness/
s/ bool value = / bool ready = /
$a message Liveness { bool live = 1; }
