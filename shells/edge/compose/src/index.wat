;; Holds the catalog index. `sallyport edge pack` finds the module by its custom section, and replaces its memory
;; and data: an address and a length, then the bytes.
(component
  (core module $holder
    (@custom "sallyport-index" "VERSION")
    (memory (export "memory") 1)
    (func (export "baked-index") (result i32) (i32.const 0))
    (data (i32.const 0) "\08\00\00\00\00\00\00\00"))
  (core instance $held (instantiate $holder))
  (func (export "baked-index") (result (list u8))
    (canon lift (core func $held "baked-index") (memory (core memory $held "memory")))))
