/* The micro:bit's memory map. The model has sections of its own, so that the linker gives their sizes. */
ENTRY(reset)
SECTIONS {
    .vectors 0 : { KEEP(*(.vectors)) }
    .firmware : { rows.o(.text* .rodata*) }
    .tables : { model.o(.rodata.tables) }
    .code : { *(.text* .rodata*) }
    .buffers 0x20000000 (NOLOAD) : { rows.o(.bss*) }
    .static : { *(.data* .bss* COMMON) }
}
