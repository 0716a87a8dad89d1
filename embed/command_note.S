/* embed/command_note.S - the build id of the command that was linked from the same objects as the library.
 *
 * Both compile a method to the same code, so the library goes by that id, and they share their native images. */
        .section .rodata
        .globl command_note, command_note_end
        .hidden command_note, command_note_end
        .balign 4
command_note:
        .incbin "command.note"
command_note_end:

        .section .note.GNU-stack, "", %progbits
