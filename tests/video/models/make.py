"""Writes the detectors beside this file. Each finds the red blob as a car and the blue one as a person.

usage: python3 tests/video/models/make.py, with `pip install onnx`
They have no weights. What differs is the layout: the order and range of the colours, and the outputs.
"""

from pathlib import Path

from onnx import checker, parser

CONSTANTS = """
zero = Constant<value_int = 0>()  one = Constant<value_int = 1>()  two = Constant<value_int = 2>()
three = Constant<value_int = 3>()  eight = Constant<value_int = 8>()
first = Constant<value_ints = [0]>()  second = Constant<value_ints = [1]>()
nought = Constant<value_float = 0.0>()  unit = Constant<value_float = 1.0>()  half = Constant<value_float = 0.5>()
far = Constant<value_float = 9999.0>()  sure = Constant<value_float = 0.9>()
shape = Shape(image)  rows = Gather(shape, two)  columns = Gather(shape, three)
height = Cast<to = 1>(rows)  width = Cast<to = 1>(columns)  planes = Squeeze(image, first)
"""


def blob(name: str, channel: int, low: float, high: float) -> str:
    """`name` becomes its centre and size, `name_edges` its corners, and `name_score` 0.9 or 0."""
    text = f"""
    {name}_channel = Constant<value_int = {channel}>()  {name}_low = Constant<value_float = {float(low)}>()
    {name}_high = Constant<value_float = {float(high)}>()  {name}_plane = Gather(planes, {name}_channel)
    {name}_over = Greater({name}_plane, {name}_low)  {name}_under = Less({name}_plane, {name}_high)
    {name}_is = And({name}_over, {name}_under)  {name}_mask = Cast<to = 1>({name}_is)
    {name}_any = ReduceMax<keepdims = 0>({name}_mask)  {name}_value = Mul({name}_any, sure)
    {name}_score = Unsqueeze({name}_value, first)
    """
    for axis, across, side in (("x", 0, "width"), ("y", 1, "height")):
        a = f"{name}_{axis}"
        text += f"""
        {a}_mask = ReduceMax<axes = [{across}], keepdims = 0>({name}_mask)  {a}_is = Greater({a}_mask, half)
        {a}_all = Range(nought, {side}, unit)  {a}_ups = Where({a}_is, {a}_all, far)  {a}_downs = Mul({a}_all, {a}_mask)
        {a}_min = ReduceMin({a}_ups)  {a}_last = ReduceMax({a}_downs)  {a}_max = Add({a}_last, unit)
        {a}_sum = Add({a}_min, {a}_max)  {a}_centre = Mul({a}_sum, half)
        {a}_span = Sub({a}_max, {a}_min)  {a}_size = Max({a}_span, unit)
        """
    text += f"{name}_edges = Concat<axis = 0>({name}_x_min, {name}_y_min, {name}_x_max, {name}_y_max)\n"
    return text + f"{name} = Concat<axis = 0>({name}_x_centre, {name}_y_centre, {name}_x_size, {name}_y_size)\n"


def floats(name: str, values: list[float]) -> str:
    return f"{name} = Constant<value_floats = {[float(value) for value in values]}>()\n"


def one_hot(name: str, index: int, count: int) -> str:
    return floats(name, [place == index for place in range(count)])


def stacked(result: str, car: str, person: str) -> str:
    return f"""{result}_car = Unsqueeze({car}, first)  {result}_person = Unsqueeze({person}, first)
    {result} = Concat<axis = 0>({result}_car, {result}_person)\n"""


def padded(each_cell: int) -> str:
    """`both` gets rows of zeros, up to this many for each cell of the three grids."""
    return f"""
    area = Mul(rows, columns)  factor = Constant<value_int = {21 * each_cell}>()
    coarsest = Constant<value_int = 1024>()
    product = Mul(area, factor)  cells = Div(product, coarsest)  lacking = Sub(cells, two)
    below = Unsqueeze(lacking, first)  pads = Concat<axis = 0>(first, first, below, first)  table = Pad(both, pads)
    """


def yolox() -> str:
    text = blob("car", 2, 190, 256) + blob("person", 0, 190, 256) + floats("stride", [8]) + floats("xy", [1, 1, 0, 0])
    for name, cell, label in (("car", 0, 2), ("person", 1, 0)):
        text += floats(f"{name}_cell", [cell, 0, 0, 0]) + one_hot(f"{name}_class", label, 80)
        text += f"""
        {name}_cells = Div({name}, stride)  {name}_offset = Sub({name}_cells, {name}_cell)
        {name}_log = Log({name}_cells)
        {name}_xy = Greater(xy, half)  {name}_raw = Where({name}_xy, {name}_offset, {name}_log)
        {name}_row = Concat<axis = 0>({name}_raw, {name}_score, {name}_class)\n"""
    return text + stacked("both", "car_row", "person_row") + padded(1) + "output = Unsqueeze(table, first)"


def ultralytics(version: int) -> str:
    """Its two classes are named in its metadata."""
    text = blob("car", 0, 0.75, 1.01) + blob("person", 2, 0.75, 1.01)
    for name, label in (("car", 0), ("person", 1)):
        text += one_hot(f"{name}_class", label, 2) + floats(f"{name}_label", [label])
        parts = {5: "#, #_score, #_class", 8: "#, #_scores", 10: "#_edges, #_score, #_label"}[version]
        text += f"#_scores = Mul(#_class, #_score)  #_row = Concat<axis = 0>({parts})\n".replace("#", name)
    ending = {
        5: padded(3) + "result = Identity(table)",
        8: padded(1) + "result = Transpose(table)",
        10: "result = Identity(both)",
    }
    return text + stacked("both", "car_row", "person_row") + ending[version] + "\noutput = Unsqueeze(result, first)"


def detr() -> str:
    text = blob("car", 0, 1.2, 2.7) + blob("person", 2, 1.5, 2.7) + one_hot("nothing", 91, 92) + floats("gain", [20])
    text += "w = Unsqueeze(width, first)  h = Unsqueeze(height, first)  sides = Concat<axis = 0>(w, h, w, h)\n"
    for name, label in (("car", 3), ("person", 1)):
        text += one_hot(f"{name}_class", label, 92)
        text += """#_seen = Mul(#_class, #_score)  #_rest = Sub(unit, #_score)  #_unseen = Mul(nothing, #_rest)
        #_mix = Add(#_seen, #_unseen)  #_logits = Mul(#_mix, gain)  #_shares = Div(#, sides)\n""".replace("#", name)
    text += stacked("scores", "car_logits", "person_logits") + stacked("shares", "car_shares", "person_shares")
    return text + "logits = Unsqueeze(scores, first)  pred_boxes = Unsqueeze(shares, first)"


def rt_detr() -> str:
    """As that project exports it: the boxes are scaled to a second input."""
    text = blob("car", 0, 0.75, 1.01) + blob("person", 2, 0.75, 1.01) + stacked("corners", "car_edges", "person_edges")
    return f"""{text}
    w = Unsqueeze(width, first)  h = Unsqueeze(height, first)  sides = Concat<axis = 0>(w, h, w, h)
    target = Cast<to = 1>(orig_target_sizes)  targets = Concat<axis = 1>(target, target)
    shares = Div(corners, sides)  scaled = Mul(shares, targets)  boxes = Unsqueeze(scaled, first)
    both = Concat<axis = 0>(car_score, person_score)  scores = Unsqueeze(both, first)
    classes = Constant<value_ints = [2, 0]>()  labels = Unsqueeze(classes, first)"""


def write(
    name: str, body: str, inputs: str = "float[1, 3, H, W] image", outputs: str = "float[1, A, B] output"
) -> None:
    model = parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> blobs ({inputs}) => ({outputs}) {{{body}}}')
    if name.startswith("yolov"):
        model.metadata_props.add(key="names", value="{0: 'car', 1: 'person'}")
    checker.check_model(model)
    Path(__file__).with_name(f"{name}.onnx").write_bytes(model.SerializeToString())


if __name__ == "__main__":
    write("yolox", CONSTANTS + yolox())
    write("yolov5", CONSTANTS + ultralytics(5))
    write("yolov8", CONSTANTS + ultralytics(8), "float[1, 3, 320, 320] image")
    write("yolov10", CONSTANTS + ultralytics(10))
    write(
        "detr",
        CONSTANTS + detr(),
        "float[1, 3, H, W] image, int64[1, H, W] pixel_mask",
        "float[1, 2, 92] logits, float[1, 2, 4] pred_boxes",
    )
    write(
        "rt-detr",
        CONSTANTS + rt_detr(),
        "float[N, 3, 640, 640] image, int64[N, 2] orig_target_sizes",
        "int64[1, 2] labels, float[1, 2, 4] boxes, float[1, 2] scores",
    )
    write("classifier", "output = ReduceMean<axes = [2, 3], keepdims = 0>(image)", outputs="float[1, 3] output")
