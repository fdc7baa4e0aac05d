--  Ada that calls C.
procedure Billing is
   procedure Spin with Import, Convention => C, External_Name => "clock__spin";

   package Orders is
      procedure Run;
   end Orders;

   package body Orders is
      procedure Run is
      begin
         Spin;
      end Run;
   end Orders;
begin
   Orders.Run;
end Billing;
