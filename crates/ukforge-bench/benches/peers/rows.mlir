// The row ukernels' jobs, as a front end would give them to IREE. rows_iree.rs fills in the capitals.

!rows = tensor<ROWSxLENGTHxELEMENT>
!wide = tensor<ROWSxLENGTHxf32>
!codes = tensor<ROWSxLENGTHxFP8>
!shared = tensor<LENGTHxELEMENT>
!column = tensor<ROWSxf32>

func.func private @widen(%x: !rows) -> !wide {
  %y = WIDEN %x : !rows to !wide
  return %y : !wide
}

func.func private @narrow(%x: !wide) -> !rows {
  %y = NARROW %x : !wide to !rows
  return %y : !rows
}

func.func private @sum(%x: !wide) -> !column {
  %zero = arith.constant dense<0.0> : !column
  %y = linalg.reduce { arith.addf } ins(%x : !wide) outs(%zero : !column) dimensions = [1]
  return %y : !column
}

func.func private @max(%x: !wide) -> !column {
  %lowest = arith.constant dense<0xFF800000> : !column
  %y = linalg.reduce { arith.maxnumf } ins(%x : !wide) outs(%lowest : !column) dimensions = [1]
  return %y : !column
}

func.func private @mean(%x: !wide) -> !column {
  %sum = call @sum(%x) : (!wide) -> !column
  %length = arith.constant dense<LENGTH.0> : !column
  %y = arith.divf %sum, %length : !column
  return %y : !column
}

func.func private @along_rows(%x: !column) -> !wide {
  %empty = tensor.empty() : !wide
  %y = linalg.broadcast ins(%x : !column) outs(%empty : !wide) dimensions = [1]
  return %y : !wide
}

func.func private @for_each_row(%x: !shared) -> !wide {
  %empty = tensor.empty() : !rows
  %all = linalg.broadcast ins(%x : !shared) outs(%empty : !rows) dimensions = [0]
  %y = call @widen(%all) : (!rows) -> !wide
  return %y : !wide
}

func.func private @normalise(%x: !wide, %weight: !shared) -> !wide {
  %squares = arith.mulf %x, %x : !wide
  %mean = call @mean(%squares) : (!wide) -> !column
  %epsilon = arith.constant dense<1.0e-5> : !column
  %padded = arith.addf %mean, %epsilon : !column
  %scale = math.rsqrt %padded : !column
  %scales = call @along_rows(%scale) : (!column) -> !wide
  %normal = arith.mulf %x, %scales : !wide
  %weights = call @for_each_row(%weight) : (!shared) -> !wide
  %y = arith.mulf %normal, %weights : !wide
  return %y : !wide
}

func.func @softmax(%input: !rows) -> !rows {
  %x = call @widen(%input) : (!rows) -> !wide
  %empty = tensor.empty() : !wide
  %y = linalg.softmax dimension(1) ins(%x : !wide) outs(%empty : !wide) -> !wide
  %output = call @narrow(%y) : (!wide) -> !rows
  return %output : !rows
}

func.func @logsumexp(%input: !rows) -> !column {
  %x = call @widen(%input) : (!rows) -> !wide
  %peak = call @max(%x) : (!wide) -> !column
  %peaks = call @along_rows(%peak) : (!column) -> !wide
  %below = arith.subf %x, %peaks : !wide
  %powers = math.exp %below : !wide
  %sum = call @sum(%powers) : (!wide) -> !column
  %log = math.log %sum : !column
  %output = arith.addf %peak, %log : !column
  return %output : !column
}

func.func @rms_norm(%input: !rows, %weight: !shared) -> !rows {
  %x = call @widen(%input) : (!rows) -> !wide
  %y = call @normalise(%x, %weight) : (!wide, !shared) -> !wide
  %output = call @narrow(%y) : (!wide) -> !rows
  return %output : !rows
}

func.func @layer_norm(%input: !rows, %weight: !shared, %bias: !shared) -> !rows {
  %x = call @widen(%input) : (!rows) -> !wide
  %mean = call @mean(%x) : (!wide) -> !column
  %means = call @along_rows(%mean) : (!column) -> !wide
  %centred = arith.subf %x, %means : !wide
  %normal = call @normalise(%centred, %weight) : (!wide, !shared) -> !wide
  %biases = call @for_each_row(%bias) : (!shared) -> !wide
  %y = arith.addf %normal, %biases : !wide
  %output = call @narrow(%y) : (!wide) -> !rows
  return %output : !rows
}

func.func @quantize_fp8(%input: !rows) -> (!codes, !column) {
  %x = call @widen(%input) : (!rows) -> !wide
  %sizes = math.absf %x : !wide
  %largest = call @max(%sizes) : (!wide) -> !column
  %top = arith.constant dense<TOP> : !column
  %factor = arith.divf %top, %largest : !column
  %factors = call @along_rows(%factor) : (!column) -> !wide
  %y = arith.mulf %x, %factors : !wide
  %output = arith.truncf %y : !wide to !codes
  %scale = arith.divf %largest, %top : !column
  return %output, %scale : !codes, !column
}

func.func @dequantize_fp8(%input: !codes) -> !rows {
  %x = arith.extf %input : !codes to !wide
  %scale = arith.constant dense<0.5> : !wide
  %y = arith.mulf %x, %scale : !wide
  %output = call @narrow(%y) : (!wide) -> !rows
  return %output : !rows
}
