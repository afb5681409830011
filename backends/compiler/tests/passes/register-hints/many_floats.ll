; Sixty computed `f64`s are alive at once, so the kernel gets all registers.
; with: measure

define void @einkorn_kernel(ptr %status, i32 %sequence, double %x) {
  %v0 = fadd double %x, 0.0
  %v1 = fadd double %x, 1.0
  %v2 = fadd double %x, 2.0
  %v3 = fadd double %x, 3.0
  %v4 = fadd double %x, 4.0
  %v5 = fadd double %x, 5.0
  %v6 = fadd double %x, 6.0
  %v7 = fadd double %x, 7.0
  %v8 = fadd double %x, 8.0
  %v9 = fadd double %x, 9.0
  %v10 = fadd double %x, 10.0
  %v11 = fadd double %x, 11.0
  %v12 = fadd double %x, 12.0
  %v13 = fadd double %x, 13.0
  %v14 = fadd double %x, 14.0
  %v15 = fadd double %x, 15.0
  %v16 = fadd double %x, 16.0
  %v17 = fadd double %x, 17.0
  %v18 = fadd double %x, 18.0
  %v19 = fadd double %x, 19.0
  %v20 = fadd double %x, 20.0
  %v21 = fadd double %x, 21.0
  %v22 = fadd double %x, 22.0
  %v23 = fadd double %x, 23.0
  %v24 = fadd double %x, 24.0
  %v25 = fadd double %x, 25.0
  %v26 = fadd double %x, 26.0
  %v27 = fadd double %x, 27.0
  %v28 = fadd double %x, 28.0
  %v29 = fadd double %x, 29.0
  %v30 = fadd double %x, 30.0
  %v31 = fadd double %x, 31.0
  %v32 = fadd double %x, 32.0
  %v33 = fadd double %x, 33.0
  %v34 = fadd double %x, 34.0
  %v35 = fadd double %x, 35.0
  %v36 = fadd double %x, 36.0
  %v37 = fadd double %x, 37.0
  %v38 = fadd double %x, 38.0
  %v39 = fadd double %x, 39.0
  %v40 = fadd double %x, 40.0
  %v41 = fadd double %x, 41.0
  %v42 = fadd double %x, 42.0
  %v43 = fadd double %x, 43.0
  %v44 = fadd double %x, 44.0
  %v45 = fadd double %x, 45.0
  %v46 = fadd double %x, 46.0
  %v47 = fadd double %x, 47.0
  %v48 = fadd double %x, 48.0
  %v49 = fadd double %x, 49.0
  %v50 = fadd double %x, 50.0
  %v51 = fadd double %x, 51.0
  %v52 = fadd double %x, 52.0
  %v53 = fadd double %x, 53.0
  %v54 = fadd double %x, 54.0
  %v55 = fadd double %x, 55.0
  %v56 = fadd double %x, 56.0
  %v57 = fadd double %x, 57.0
  %v58 = fadd double %x, 58.0
  %v59 = fadd double %x, 59.0
  call void (...) @opaque(double %v0, double %v1, double %v2, double %v3, double %v4, double %v5, double %v6, double %v7, double %v8, double %v9, double %v10, double %v11, double %v12, double %v13, double %v14, double %v15, double %v16, double %v17, double %v18, double %v19, double %v20, double %v21, double %v22, double %v23, double %v24, double %v25, double %v26, double %v27, double %v28, double %v29, double %v30, double %v31, double %v32, double %v33, double %v34, double %v35, double %v36, double %v37, double %v38, double %v39, double %v40, double %v41, double %v42, double %v43, double %v44, double %v45, double %v46, double %v47, double %v48, double %v49, double %v50, double %v51, double %v52, double %v53, double %v54, double %v55, double %v56, double %v57, double %v58, double %v59)
  ret void
}

; check: "nvvm.minctasm"="1"
